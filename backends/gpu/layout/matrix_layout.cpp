#include "backends/gpu/layout/matrix_layout.hpp"

#include <algorithm>
#include <utility>

namespace safetile::detail::gpu {
namespace {

constexpr int row = 0;
constexpr int column = 1;
constexpr int warp_rows = 16;

std::vector<Point> span_of(const Bases& registers) {
  std::vector<Point> points;
  for (int index = 0; index < 1 << registers.size(); ++index) points.push_back(select_bases(registers, index));
  return points;
}

// The steps along an axis from 1 up to, and without, `end`.
Bases steps_below(int axis, int end) {
  Bases bases;
  for (int step = 1; step < end; step *= 2) bases.push_back({axis, step});
  return bases;
}

Bases operator+(Bases first, const Bases& second) {
  for (const Basis& basis : second) first.push_back(basis);
  return first;
}

bool has_matrix_instruction(DType type) { return is_narrow_float(type) || type == DType::i8 || type == DType::u8; }

// NVIDIA's instructions all take 32 bytes along K, and so do the MFMAs that have 16 rows.
int instruction_depth(DType operand) { return 32 / size_of(operand); }

// Nothing transposes elements that are not 16 bits wide. So that a lane can still read neighbours together, it takes
// rows or columns 2i and 2i + 1 of the tile for numbers i and i + 8 of its instructions.
bool is_interleaved(const MatrixInstruction& instruction, int axis) {
  return instruction.family != MatrixFamily::mfma && size_of(instruction.operand) != 2 &&
         (axis == row ? instruction.a_transposed : instruction.b_transposed);
}

Fragments mfma_fragments(int in_lane) {
  const auto operand = [](int outer, int inner, int run) {
    return Fragment{steps_below(outer, 16) + Bases{{inner, run}, {inner, 2 * run}}, span_of(steps_below(inner, run))};
  };
  return {operand(row, column, in_lane), operand(column, row, in_lane), operand(column, row, 4)};
}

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
  const int in_word = word_bytes / size_of(instruction.operand);
  if (instruction.family == MatrixFamily::mfma) return mfma_fragments(2 * in_word);
  const auto outer = [&](int axis, int step) {
    return Basis{axis, !is_interleaved(instruction, axis) ? step : step == 8 ? 1 : 2 * step};
  };
  const auto groups = [&](int axis) { return Bases{outer(axis, 1), outer(axis, 2), outer(axis, 4)}; };
  const auto quad = [&](int axis) { return Bases{{axis, in_word}, {axis, 2 * in_word}}; };
  Fragment sum{Bases{outer(column, 2), outer(column, 4)} + groups(row), {}};
  for (int first = 0; first < instruction.n; first += 8) {
    for (const Point& point : span_of({outer(column, 1), outer(row, 8)}))
      sum.elements.push_back(point + Point{0, first});
  }
  return {
      {quad(column) + groups(row), span_of(steps_below(column, in_word) + Bases{outer(row, 8), {column, 4 * in_word}})},
      {quad(row) + groups(column), span_of(steps_below(row, in_word) + Bases{{row, 4 * in_word}})},
      sum};
}

bool starts_instruction(const MatrixInstruction& instruction, const Point& point) {
  return point[row] % (is_interleaved(instruction, row) ? 2 : instruction.m) == 0 &&
         (is_interleaved(instruction, column) ? point[column] / 2 : point[column]) % instruction.n == 0;
}

std::optional<MatrixInstruction> warp_instruction(const Target& target, DType operand) {
  const bool is_mfma = target.warp_matrix == MatrixFamily::mfma;
  if (!has_matrix_instruction(operand) || (is_mfma && operand == DType::u8)) return std::nullopt;
  return MatrixInstruction{target.warp_matrix, 16, is_mfma ? 16 : 8, instruction_depth(operand), operand};
}

std::optional<MatrixInstruction> warpgroup_instruction(DType operand, const Shape& sum) {
  const MatrixInstruction instruction{MatrixFamily::wgmma, 64, 8, instruction_depth(operand), operand};
  const bool fits =
      has_matrix_instruction(operand) && sum[row] % instruction.m == 0 && sum[column] % instruction.n == 0;
  return fits ? std::optional(instruction) : std::nullopt;
}

bool has_warpgroup_width(DType operand, int n) { return n <= 256 && n % (is_float(operand) || n <= 32 ? 8 : 16) == 0; }

Layout sum_layout(const std::optional<MatrixInstruction>& instruction, const Shape& shape, BlockShape block,
                  bool whole_rows) {
  if (!instruction) return scalar_sum_layout(shape, block);
  Bases bases = fragments_of(*instruction).sum.lanes;
  // With its A in registers, the warps of a wgmma may take any rows.
  const bool picks_rows = instruction->family == MatrixFamily::wgmma && is_interleaved(*instruction, row);
  if (instruction->family == MatrixFamily::wgmma) {
    if (!picks_rows) bases.insert(bases.end(), {{row, warp_rows}, {row, 2 * warp_rows}});
    whole_rows = true;  // Warpgroups that share rows would both read all of A, and B in narrower pieces.
  }
  // Warps split an axis from its top bit down, so that each holds neighbouring instructions.
  const std::array<int, 2> unit{picks_rows ? warp_rows : instruction->m,
                                instruction->n * (is_interleaved(*instruction, column) ? 2 : 1)};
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
  if (picks_rows && size_of(instruction->operand) == word_bytes && step[row] >= warp_rows) {
    // Half a warp reads 4 steps along K, whose swizzle covers 64 bytes. Its rows must reach the other 64.
    bases[4] = std::exchange(bases[3], {row, warp_rows});
  }
  bases.resize(block.bits());
  return {shape, bases};
}

Layout transposing_layout(const Shape& shape, int operand, int read_bytes, int written_bytes, BlockShape block) {
  const int depth = depth_axis(operand);
  // Bytes go through ldmatrix. Of anything wider each lane reads a word, and collects 16 bytes along K.
  const bool by_matrices = read_bytes == 1;
  Bases bases = by_matrices ? Bases{{depth, 4}, {depth, 8}} : Bases{};
  const auto take = [&](int axis, int step) {
    for (; shape[axis] % (2 * step) == 0; step *= 2) bases.push_back({axis, step});
  };
  take(operand, by_matrices ? 2 : std::max(word_bytes / read_bytes, 1));
  take(depth, by_matrices ? 32 : 16 / written_bytes);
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
    Bases lanes = (operand == 0 ? fragments.a : fragments.b).lanes;
    // The sum has chosen which lane takes which row.
    if (operand == 0 && is_interleaved(*instruction, row)) lanes.resize(2);
    std::ranges::copy(lanes, bases.begin());
  }
  return {shape, bases};
}

}  // namespace safetile::detail::gpu
