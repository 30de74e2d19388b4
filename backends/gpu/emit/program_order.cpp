#include "backends/gpu/emit/program_order.hpp"

namespace safetile::detail::gpu {
namespace {

// Programs that multiply share rows of one operand and columns of the other. Walking a band of rows column by column
// keeps those that run together in a near square, whose operands fit the cache. 0 keeps row-major order.
int band_height(const Context& context) {
  if (context.choice.instructions.empty() || context.analysis.specialization.grid_rank < 2) return 0;
  bool wide = false;
  for (const auto& entry : context.choice.instructions) {
    const Shape& sum = context.analysis.type(entry.first->result()).shape;
    wide = wide || sum[0] < sum[1];
  }
  return wide ? 16 : 8;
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

  const auto run = [&](Reg rest) {
    // Splits off the fastest digit of `rest`.
    const auto take = [&](Reg& number, Reg radix) {
      const Reg digit = builder.compute(Opcode::rem, {number, radix});
      number = builder.compute(Opcode::div, {number, radix});
      return digit;
    };
    ProgramId id;
    id.fill(builder.constant(counter, 0));
    int axis = rank - 1;
    if (const int height = band_height(context); height > 0) {
      const Reg rows = extents[rank - 2];
      const Reg band_rows =
          builder.compute(Opcode::min, {rows, builder.like(rows, height / (cluster_axis == rank - 2 ? cluster : 1))});
      Reg band = rank == 2 ? rest : take(rest, builder.mul(rows, extents[rank - 1]));
      Reg within = take(band, builder.mul(band_rows, extents[rank - 1]));
      const Reg first_row = builder.mul(band, band_rows);
      id[rank - 2] =
          builder.add(first_row, take(within, builder.compute(Opcode::min, {builder.sub(rows, first_row), band_rows})));
      id[rank - 1] = within;
      axis -= 2;
    }
    for (; axis >= 0; --axis) id[axis] = axis == 0 ? rest : take(rest, extents[axis]);
    if (cluster_axis >= 0) {
      id[cluster_axis] = builder.add(builder.with(Opcode::mul, id[cluster_axis], cluster),
                                     builder.cast(cluster_rank(context), counter));
    }
    for (Reg& position : id) position = builder.cast(builder.cast(position, context.offset_type()), DType::i64);
    body(id);
  };
  if (!builder.program().plan.persistent) return run(in_clusters(Code::block_id));
  const Reg first = in_clusters(Code::block_id);
  builder.counted_loop(first, count, in_clusters(Code::block_count), run);
}

}  // namespace safetile::detail::gpu
