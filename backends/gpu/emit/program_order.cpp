#include "backends/gpu/emit/program_order.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace safetile::detail::gpu {
namespace {

// How many programs in a row go to one chiplet, and the height of their bands. These are HipKittens' published choices.
struct ChipletOrder {
  int run;
  int band;
};

ChipletOrder chiplet_order(const Target& target) {
  return target.architecture == Architecture::cdna4 ? ChipletOrder{64, 8} : ChipletOrder{16, 4};
}

// Blocks go to the chiplets in turn. This renumbers them so that each chiplet's cache serves runs of neighbours; those
// past the last whole round keep their numbers.
Reg by_chiplet(ThreadBuilder& builder, const Target& target, Reg block, Reg count) {
  const int run = chiplet_order(target).run;
  const Reg within = builder.with(Opcode::rem, block, std::int64_t{target.chiplets} * run);
  const Reg first = builder.sub(block, within);
  const Reg moved = builder.add(builder.with(Opcode::mul, builder.with(Opcode::rem, within, target.chiplets), run),
                                builder.with(Opcode::div, within, target.chiplets));
  const Reg is_partial = builder.with(Opcode::lt, builder.sub(count, first), std::int64_t{target.chiplets} * run);
  return builder.select(is_partial, block, builder.add(first, moved));
}

// Programs that multiply share rows of one operand and columns of the other. Walking a band of rows column by column
// keeps those that run together in a near square, whose operands fit the cache. 0 keeps row-major order.
int band_height(const Context& context) {
  const int rank = context.analysis.specialization.grid_rank;  // NOLINT(bugprone-signed-char-misuse)
  if (context.choice.instructions.empty() || rank < 2) return 0;
  // Where a row's programs all loop over the same tiles, as in attention, a row shares the most.
  bool loops = false;
  bool differs = false;
  for (const Op* load : context.choice.staged_loads) {
    const Op* parent = context.analysis.parent(*load);
    if (parent == nullptr || parent->code != Opcode::for_loop) continue;
    loops = true;
    differs = differs || (context.analysis.grid_dependence(*load).value_or(0xFF) >> (rank - 1) & 1) != 0;
  }
  if (loops && !differs) return 0;
  if (const Target& target = context.analysis.target; target.chiplets > 1) return chiplet_order(target).band;
  bool wide = false;
  for (const auto& entry : context.choice.instructions) {
    const Shape& sum = context.analysis.type(entry.first->result()).shape;
    wide = wide || sum[0] < sum[1];
  }
  return wide ? 16 : 8;
}

// The last grid axis along which loops of products differ in length, as under a causal mask; or -1.
int uneven_axis(const Context& context) {
  unsigned axes = 0;
  for (const auto& entry : context.choice.instructions) {
    for (const Op* loop = context.analysis.parent(*entry.first); loop != nullptr; loop = context.analysis.parent(*loop))
      axes |= loop->code == Opcode::for_loop ? context.analysis.grid_dependence(loop->operands[0]).value_or(0) : 0;
  }
  return static_cast<int>(std::bit_width(axes & ((1U << context.analysis.specialization.grid_rank) - 1))) - 1;
}

// Splits off the fastest digit of `number`.
Reg take(ThreadBuilder& builder, Reg& number, Reg radix) {
  const Reg digit = builder.compute(Opcode::rem, {number, radix});
  number = builder.compute(Opcode::div, {number, radix});
  return digit;
}

// The same for the extent of a grid axis, with no division: a thread with one element has little else to do.
Reg take_by_reciprocal(ThreadBuilder& builder, Reg& number, Reg radix, int axis) {
  const auto wide = [&](KernelParameter::Kind kind) {
    return builder.cast(builder.parameter({kind, -1, axis, DType::u32}), DType::u64);
  };
  const Reg product = builder.mul(builder.cast(number, DType::u64), wide(KernelParameter::Kind::grid_reciprocal));
  const Reg shift = builder.with(Opcode::bit_and, wide(KernelParameter::Kind::grid_shift), 63);
  const Reg whole = std::exchange(number, builder.cast(builder.compute(Opcode::shr, {product, shift}), DType::u32));
  return builder.sub(whole, builder.mul(number, radix));
}

Reg is_odd(ThreadBuilder& builder, Reg number) { return builder.negate(builder.none_set(number, 1)); }

// Blocks take one number from each wave. This renumbers every two waves, so that each block gets two neighbours.
Reg in_pairs(ThreadBuilder& builder, Reg number, Reg count, Reg block, Reg blocks) {
  const Reg second = builder.with(Opcode::bit_and, builder.compute(Opcode::div, {number, blocks}), 1);
  const Reg first = builder.sub(builder.sub(number, block), builder.mul(second, blocks));
  const Reg pairs = builder.sub(builder.compute(Opcode::max, {builder.sub(count, first), blocks}), blocks);
  return builder.add(builder.add(first, second), builder.add(block, builder.compute(Opcode::min, {block, pairs})));
}

// Goes last, first, last but one, second..., so that two neighbours together have the same work as any other two.
Reg take_from_both_ends(ThreadBuilder& builder, Reg& number, Reg extent) {
  const Reg last = builder.with(Opcode::sub, extent, 1);
  Reg digit = take(builder, number, extent);
  // The middle one of an odd row pairs with that of the next.
  digit = builder.select(is_odd(builder, builder.mul(number, extent)), builder.sub(last, digit), digit);
  const Reg half = builder.with(Opcode::shr, digit, 1);
  return builder.select(is_odd(builder, digit), half, builder.sub(last, half));
}

}  // namespace

Reg cluster_rank(Context& context) {
  ThreadBuilder& builder = context.builder;
  return builder.with(Opcode::bit_and, builder.pure({.code = Code::block_id}, DType::i32),
                      builder.program().plan.cluster - 1);
}

void for_each_program(Context& context, int cluster_axis, const std::function<void(const ProgramId&)>& body) {
  ThreadBuilder& builder = context.builder;
  const int rank = context.analysis.specialization.grid_rank;  // NOLINT(bugprone-signed-char-misuse)
  const int cluster = builder.program().plan.cluster;
  const DType counter = context.analysis.specialization.narrow ? DType::u32 : DType::u64;
  const auto in_clusters = [&](Code code) {
    return builder.with(Opcode::div, builder.cast(builder.pure({.code = code}, DType::i32), counter), cluster);
  };
  Regs extents;
  Reg count = builder.constant(counter, 1);
  for (int axis = 0; axis < rank; ++axis) {
    const Reg programs = builder.parameter({KernelParameter::Kind::grid_extent, -1, axis, counter});
    extents.push_back(builder.with(Opcode::div, programs, axis == cluster_axis ? cluster : 1));
    count = builder.mul(count, extents.back());
  }

  const Reg block = in_clusters(Code::block_id);
  const Reg blocks = in_clusters(Code::block_count);
  const int uneven = builder.program().plan.persistent ? uneven_axis(context) : -1;
  const auto run = [&](Reg rest) {
    ProgramId id;
    id.fill(builder.constant(counter, 0));
    int axis = rank - 1;
    if (uneven >= 0) {
      rest = in_pairs(builder, rest, count, block, blocks);
      id[uneven] = take_from_both_ends(builder, rest, extents[uneven]);
    } else if (const int height = band_height(context); height > 0) {
      const Reg rows = extents[rank - 2];
      const Reg band_rows =
          builder.compute(Opcode::min, {rows, builder.like(rows, height / (cluster_axis == rank - 2 ? cluster : 1))});
      Reg band = rank == 2 ? rest : take(builder, rest, builder.mul(rows, extents[rank - 1]));
      Reg within = take(builder, band, builder.mul(band_rows, extents[rank - 1]));
      const Reg first_row = builder.mul(band, band_rows);
      id[rank - 2] = builder.add(
          first_row, take(builder, within, builder.compute(Opcode::min, {builder.sub(rows, first_row), band_rows})));
      id[rank - 1] = within;
      axis -= 2;
    }
    for (; axis >= 0; --axis) {
      if (axis == uneven) continue;
      id[axis] = axis == 0                                ? rest
                 : context.lanes && counter == DType::u32 ? take_by_reciprocal(builder, rest, extents[axis], axis)
                                                          : take(builder, rest, extents[axis]);
    }
    if (cluster_axis >= 0) {
      id[cluster_axis] = builder.add(builder.with(Opcode::mul, id[cluster_axis], cluster),
                                     builder.cast(cluster_rank(context), counter));
    }
    for (Reg& position : id) position = builder.cast(builder.cast(position, context.offset_type()), DType::i64);
    body(id);
  };
  const Target& target = context.analysis.target;
  const bool shares_operands = target.chiplets > 1 && !context.choice.instructions.empty();
  if (!builder.program().plan.persistent)
    return run(shares_operands ? by_chiplet(builder, target, block, count) : block);
  builder.counted_loop(block, count, blocks, run);
}

}  // namespace safetile::detail::gpu
