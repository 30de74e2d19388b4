#include "backends/gpu/layout/matrix_layout.hpp"

#include <algorithm>

namespace safetile::detail::gpu {
namespace {

constexpr int row = 0;
constexpr int column = 1;

std::vector<Point> span_of(const Bases& registers) {
  std::vector<Point> points;
  for (int index = 0; index < 1 << registers.size(); ++index) points.push_back(select_bases(registers, index));
  return points;
}

bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }

// With no matrix instruction each thread keeps a small rectangle, so that a value read serves several products.
Layout scalar_sum_layout(const Shape& shape, BlockShape block) {
  const int run =
      ir::element_count(shape) >= 16 * block.threads() ? std::min(4, power_of_two_factor(shape[column])) : 1;
  std::array<int, 2> step{1, run};
  std::array<int, 2> held{shape[row], shape[column]};
  Bases bases;
  while (std::ssize(bases) < block.bits()) {
    const bool rows_left = step[row] < shape[row];
    const bool by_column =
        step[column] < shape[column] && (!rows_left || held[column] >= held[row] || bases.size() < 2);
    const int axis = by_column ? column : row;
    bases.push_back({axis, step[axis]});
    step[axis] *= 2;
    held[axis] /= 2;
  }
  return {shape, nearest_first(bases, column, 8 * run)};
}

}  // namespace

Fragments fragments_of(const MatrixInstruction& instruction) {
  if (instruction.family == MatrixFamily::mfma) {
    const Fragment by_column{{{column, 1}, {column, 2}, {column, 4}, {column, 8}, {row, 4}, {row, 8}},
                             span_of({{row, 1}, {row, 2}})};
    return {{{{row, 1}, {row, 2}, {row, 4}, {row, 8}, {column, 4}, {column, 8}}, span_of({{column, 1}, {column, 2}})},
            by_column,
            by_column};
  }
  const Bases quads{{column, 2}, {column, 4}, {row, 1}, {row, 2}, {row, 4}};
  Fragment sum{quads, {}};
  for (int first = 0; first < instruction.n; first += 8) {
    for (const Point& point : span_of({{column, 1}, {row, 8}})) sum.elements.push_back(point + Point{0, first});
  }
  return {{quads, span_of({{column, 1}, {row, 8}, {column, 8}})},
          {{{row, 2}, {row, 4}, {column, 1}, {column, 2}, {column, 4}}, span_of({{row, 1}, {row, 8}})},
          sum};
}

std::optional<MatrixInstruction> warp_instruction(const Target& target, DType operand) {
  if (!is_half(operand)) return std::nullopt;
  return MatrixInstruction{target.warp_matrix, 16, target.warp_matrix == MatrixFamily::mfma ? 16 : 8, 16, operand};
}

std::optional<MatrixInstruction> warpgroup_instruction(DType operand, const Shape& sum) {
  const MatrixInstruction instruction{MatrixFamily::wgmma, 64, 8, 16, operand};
  const bool fits = is_half(operand) && sum[row] % instruction.m == 0 && sum[column] % instruction.n == 0;
  return fits ? std::optional(instruction) : std::nullopt;
}

bool has_warpgroup_width(DType operand, int n) { return n <= 256 && n % (is_float(operand) || n <= 32 ? 8 : 16) == 0; }

Layout sum_layout(const std::optional<MatrixInstruction>& instruction, const Shape& shape, BlockShape block,
                  bool whole_rows) {
  if (!instruction) return scalar_sum_layout(shape, block);
  Bases bases = fragments_of(*instruction).sum.lanes;
  if (instruction->family == MatrixFamily::wgmma) {
    bases.insert(bases.end(), {{row, 16}, {row, 32}});
    whole_rows = true;  // Warpgroups that share rows would both read all of A, and B in narrower pieces.
  }
  // Warps split an axis from its top bit down, so that each holds neighbouring instructions.
  const std::array<int, 2> unit{instruction->m, instruction->n};
  std::array<int, 2> step{power_of_two_factor(shape[row]) / 2, power_of_two_factor(shape[column]) / 2};
  std::array<int, 2> held{shape[row], shape[column]};
  while (std::ssize(bases) < block.bits()) {
    const bool rows_split = step[row] >= unit[row];
    const bool columns_split = step[column] >= unit[column];
    if (!rows_split && !columns_split) break;
    const int axis = rows_split && (whole_rows || !columns_split || held[row] >= held[column]) ? row : column;
    bases.push_back({axis, step[axis]});
    step[axis] /= 2;
    held[axis] /= 2;
  }
  bases.resize(block.bits());
  return {shape, bases};
}

Layout operand_layout(const std::optional<MatrixInstruction>& instruction, const Layout& sum, int operand,
                      const Shape& shape) {
  // A keeps the sum's rows and B its columns; along the other axis lies K.
  Bases bases = sum.threads();
  for (Basis& basis : bases) {
    if (basis.axis != operand) basis = {};
  }
  if (instruction) {
    const Fragments fragments = fragments_of(*instruction);
    std::ranges::copy((operand == 0 ? fragments.a : fragments.b).lanes, bases.begin());
  }
  return {shape, bases};
}

}  // namespace safetile::detail::gpu
