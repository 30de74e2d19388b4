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

// NVIDIA's instructions all take 32 bytes along K.
int instruction_depth(DType operand) { return 32 / size_of(operand); }

// The K of AMD's instructions with 16 rows and columns, or 0. Where 8-bit floats are widened, one stands for two.
int amd_depth(const Target& target, DType operand, int depth) {
  const bool doubles = target.architecture == Architecture::cdna4;
  if (is_fp8(operand)) return 32;
  if (target.warp_matrix == MatrixFamily::wmma)
    return has_matrix_instruction(operand) && operand != DType::tf32 ? 16 : 0;
  switch (operand) {
    case DType::f16:
    case DType::bf16: return doubles && depth % 32 == 0 ? 32 : 16;
    case DType::i8: return doubles && depth % 64 == 0 ? 64 : target.architecture == Architecture::cdna2 ? 16 : 32;
    case DType::tf32: return 4;
    // Padding would cost more than the instruction saves.
    case DType::f32: return depth % 4 == 0 ? 4 : 0;
    default: return 0;
  }
}

bool is_amd(const MatrixInstruction& instruction) {
  return instruction.family == MatrixFamily::mfma || instruction.family == MatrixFamily::wmma;
}

// Nothing transposes elements that are not 16 bits wide. So that a lane can still read neighbours together, it takes
// rows or columns 2i and 2i + 1 of the tile for numbers i and i + 8 of its instructions.
bool is_interleaved(const MatrixInstruction& instruction, int axis) {
  return !is_amd(instruction) && size_of(instruction.operand) != 2 &&
         (axis == row ? instruction.a_transposed : instruction.b_transposed);
}

// Each quarter of the wave holds a quarter of K. Which one is free as long as A and B agree, so an A that is made from
// sums stays in their runs of four.
Fragments mfma_fragments(const MatrixInstruction& instruction) {
  constexpr int sums = 4;
  const auto fragment = [](int outer, int inner, int run, int count) {
    Bases registers = steps_below(inner, run);
    for (int held = run; held < count; held *= 2) registers.push_back({inner, 4 * held});
    return Fragment{steps_below(outer, 16) + Bases{{inner, run}, {inner, 2 * run}}, span_of(registers)};
  };
  const int count = instruction.k / 4;
  const int run = instruction.follows_product ? std::min(count, sums) : count;
  return {fragment(row, column, run, count), fragment(column, row, run, count), fragment(row, column, sums, sums)};
}

// Each half of the wave holds all of A and B, and gets the sums of every other lane's column. So odd lanes take the
// last eight columns, which leaves eight neighbours in each lane.
Fragments wmma_fragments(int depth) {
  return {{steps_below(row, 16) + Bases(1), span_of(steps_below(column, depth))},
          {Bases{{column, 8}} + steps_below(column, 8) + Bases(1), span_of(steps_below(row, depth))},
          {steps_below(row, 16) + Bases{{column, 8}}, span_of(steps_below(column, 8))}};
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
  if (instruction.family == MatrixFamily::mfma) return mfma_fragments(instruction);
  if (instruction.family == MatrixFamily::wmma) return wmma_fragments(instruction.k);
  const int in_word = word_bytes / size_of(instruction.operand);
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

std::optional<MatrixInstruction> warp_instruction(const Target& target, DType operand, int depth) {
  const MatrixInstruction instruction =
      target.warp_matrix == MatrixFamily::mma_sync
          ? MatrixInstruction{target.warp_matrix, 16, 8,
                              has_matrix_instruction(operand) ? instruction_depth(operand) : 0, operand}
          : MatrixInstruction{target.warp_matrix, 16, 16, amd_depth(target, operand, depth), operand};
  return instruction.k > 0 ? std::optional(instruction) : std::nullopt;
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
