#include "backends/gpu/emit/product.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "backends/gpu/emit/multiply_fragments.hpp"
#include "backends/gpu/emit/product_operand.hpp"
#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/layout/matrix_layout.hpp"

namespace safetile::detail::gpu {
namespace {

// One step along K of a product by warps, for the rows that the slice has.
void multiply_slice(Context& context, const MatrixInstruction& instruction, const Slice& slice, RegisterTile& sum) {
  ThreadBuilder& builder = context.builder;
  const std::vector<Point> elements = fragments_of(instruction).sum.elements;
  for (const Point& origin : instruction_origins(sum.layout, instruction)) {
    if (!slice[0].contains(origin[0])) continue;
    std::vector<int> places;
    Regs sums;
    for (const Point& offset : elements) {
      places.push_back(sum.layout.find_register(origin + offset));
      sums.push_back(places.back() < 0 ? builder.like(sum.regs[0], 0) : sum.regs[places.back()]);
    }
    sums = multiply_fragments(context, instruction, slice[0].at(origin[0]), slice[1].at(origin[1]), sums);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] >= 0) sum.regs[places[i]] = sums[i];
    }
  }
}

Slice read_slice(ThreadBuilder& builder, Slice variables) {
  for (auto& operand : variables) {
    for (auto& [position, words] : operand) words = builder.read(words);
  }
  return variables;
}

// Each slice is fetched while the one before it is multiplied.
void multiply_by_warps(Context& context, const Op& product, const MatrixInstruction& instruction, RegisterTile& sum,
                       const Overlap& overlap) {
  ThreadBuilder& builder = context.builder;
  const Fragments fragments = fragments_of(instruction);
  Operand a(context, product, 0, sum.layout);
  Operand b(context, product, 1, sum.layout);
  std::optional<Slice> waiting;
  if (overlap.postponed != nullptr) waiting = read_slice(builder, *overlap.postponed);
  const int depth = depth_of(context, product);
  for (int k = 0; k < depth; k += instruction.k) {
    Slice slice;
    for (const Point& origin : instruction_origins(sum.layout, instruction)) {
      slice[0][origin[0]] = a.words(fragments.a, {origin[0], k});
      slice[1][origin[1]] = b.words(fragments.b, {k, origin[1]});
    }
    if (waiting) multiply_slice(context, instruction, *waiting, sum);
    if (k == 0 && overlap.meanwhile) overlap.meanwhile();
    waiting = std::move(slice);
  }
  if (overlap.postponed == nullptr) return multiply_slice(context, instruction, *waiting, sum);
  for (std::size_t operand = 0; operand < waiting->size(); ++operand) {
    for (const auto& [position, words] : (*waiting)[operand])
      builder.write((*overlap.postponed)[operand].at(position), words);
  }
}

void multiply_by_scalars(Context& context, const Op& product, RegisterTile& sum) {
  ThreadBuilder& builder = context.builder;
  const DType operand = context.analysis.type(product.operands[0]).dtype;
  const DType dtype = builder.dtype(sum.regs[0]);
  const int depth = depth_of(context, product);
  const int slice = std::gcd(depth, 4);
  const std::array tiles{context.values.shared.at(product.operands[0]), context.values.shared.at(product.operands[1])};
  for (const SharedTile& tile : tiles) context.mark(tile, false);
  const Regs sums = builder.variables_from(sum.regs);
  builder.counted_loop(builder.i32(0), builder.i32(depth / slice), builder.i32(1), [&](Reg turn) {
    const auto reader = [&](int index) {
      Shape shape = sum.layout.shape();
      shape[1 - index] = slice;
      Selector origin{turn, {}};
      for (int step = slice; step < depth; step *= 2) origin.bases.push_back({1 - index, step});
      return SharedAccess(context, tiles[index], operand_layout({}, sum.layout, index, shape), operand,
                          SharedAccess::Direction::read, origin);
    };
    SharedAccess a = reader(0);
    SharedAccess b = reader(1);
    const std::vector<Point> points = sum.layout.registers();
    Regs values = builder.read(sums);
    for (int k = 0; k < slice; ++k) {
      for (std::size_t i = 0; i < points.size(); ++i) {
        const Reg left = builder.cast(a.read({points[i][0], k}), dtype);
        const Reg right = builder.cast(b.read({k, points[i][1]}), dtype);
        values[i] = is_float(dtype) ? builder.compute(Opcode::fma, {left, right, values[i]})
                                    : builder.add(builder.mul(left, right), values[i]);
      }
    }
    builder.write(sums, values);
  });
  sum.regs = builder.read(sums);
}

}  // namespace

RegisterTile multiply_in_clusters(Context& context, const Op& product, const std::function<void()>& before_last) {
  // Fewer instructions than this would not cover the barriers around them.
  constexpr int least_in_cluster = 16;
  constexpr int most_clusters = 4;
  const MatrixInstruction& instruction = *context.choice.instructions.at(&product);
  const Fragments fragments = fragments_of(instruction);
  RegisterTile sum = context.values.get(product.operands[2], context.layouts.values[product.result()].computed.front());
  Operand a(context, product, 0, sum.layout);
  Operand b(context, product, 1, sum.layout);
  std::array<std::set<int>, 2> positions;
  for (const Point& origin : instruction_origins(sum.layout, instruction)) {
    for (int axis = 0; axis < 2; ++axis) positions[axis].insert(origin[axis]);
  }
  std::vector<Point> steps;  // Of A: a row of instructions, and a place along K.
  for (int k = 0; k < depth_of(context, product); k += instruction.k) {
    for (const int row : positions[0]) steps.push_back({row, k});
  }
  const std::size_t clusters = std::clamp<std::size_t>(steps.size() * positions[1].size() / least_in_cluster, 1,
                                                       std::min<std::size_t>(most_clusters, steps.size()));

  const auto read = [&](std::size_t cluster) {
    std::map<int, Slice> slices;
    for (std::size_t i = cluster * steps.size() / clusters; i < (cluster + 1) * steps.size() / clusters; ++i) {
      const int k = steps[i][1];
      slices[k][0][steps[i][0]] = a.words(fragments.a, steps[i]);
      for (const int column : positions[1]) slices[k][1][column] = b.words(fragments.b, {k, column});
    }
    return slices;
  };
  std::map<int, Slice> next = read(0);
  for (std::size_t cluster = 1; cluster <= clusters; ++cluster) {
    const std::map<int, Slice> slices =
        std::exchange(next, cluster < clusters ? read(cluster) : std::map<int, Slice>{});
    if (cluster == clusters) before_last();
    context.builder.emit({.code = Code::set_priority, .count = 1});
    for (const auto& entry : slices) multiply_slice(context, instruction, entry.second, sum);
    context.builder.emit({.code = Code::set_priority});
  }
  return sum;
}

Slice declare_postponed(Context& context, const Op& product) {
  ThreadBuilder& builder = context.builder;
  const MatrixInstruction& instruction = *context.choice.instructions.at(&product);
  const Fragments fragments = fragments_of(instruction);
  Slice slice;
  for (const Point& origin :
       instruction_origins(context.layouts.values[product.result()].computed.front(), instruction)) {
    for (int operand = 0; operand < 2; ++operand) {
      const Regs zeros((operand == 0 ? fragments.a : fragments.b).elements.size(),
                       builder.constant(instruction.operand, 0));
      if (!slice[operand].contains(origin[operand]))
        slice[operand][origin[operand]] = builder.variables_from(builder.pack(zeros));
    }
  }
  return slice;
}

void finish_postponed(Context& context, const Op& product, const Slice& postponed, const RegisterTile& sums) {
  ThreadBuilder& builder = context.builder;
  RegisterTile sum{sums.layout, builder.read(sums.regs)};
  multiply_slice(context, *context.choice.instructions.at(&product), read_slice(builder, postponed), sum);
  builder.write(sums.regs, sum.regs);
}

RegisterTile emit_product(Context& context, const Op& product, const Overlap& overlap) {
  const std::optional<MatrixInstruction>& instruction = context.choice.instructions.at(&product);
  RegisterTile sum = context.values.get(product.operands[2], context.layouts.values[product.result()].computed.front());
  if (instruction) {
    multiply_by_warps(context, product, *instruction, sum, overlap);
    return sum;
  }
  if (overlap.meanwhile) overlap.meanwhile();
  multiply_by_scalars(context, product, sum);
  return sum;
}

}  // namespace safetile::detail::gpu
