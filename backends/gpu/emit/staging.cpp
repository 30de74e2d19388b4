#include "backends/gpu/emit/staging.hpp"

#include <algorithm>
#include <optional>

#include "backends/gpu/emit/addressing.hpp"
#include "backends/gpu/emit/block_access.hpp"
#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/passes/lay_out_operands.hpp"

namespace safetile::detail::gpu {
namespace {

const SharedLayout& staged_layout(const Context& context, const Op& load) {
  return *context.layouts.values[load.result()].shared;
}

Layout fetched_layout(const Context& context, const Op& load) {
  return fetch_layout(context.analysis, load, staged_layout(context, load), context.choice.block);
}

// One pick draws on two words, and a turned word of bytes on four. So pairs of rows are interleaved first.
void pair_rows(ThreadBuilder& builder, RegisterTile& tile, Basis row, Basis column) {
  if (!tile.layout.is_register_bit(row) || !tile.layout.is_register_bit(column)) return;
  for (const Point& first : tile.layout.registers()) {
    if (first[row.axis] % 2 != 0 || first[column.axis] % 2 != 0) continue;
    const auto place = [&](int i) { return tile.layout.find_register(first + select_bases({row, column}, i)); };
    Regs bytes;
    for (int i = 0; i < word_bytes; ++i) bytes.push_back(tile.regs[place(i)]);
    bytes = builder.unpack(builder.pack(bytes), builder.dtype(bytes[0]), word_bytes);
    for (int i = 0; i < word_bytes; ++i) tile.regs[place(i)] = bytes[i];
  }
}

// The places that the threads' direct copies fill, as the elements that would lie there with no swizzle.
std::optional<Layout> direct_layout(const Context& context, const Op& load) {
  const SharedLayout& shared = staged_layout(context, load);
  const Shape& shape = ir::accessed_shape(context.analysis.function, load);
  const BlockShape block = context.choice.block;
  const int unit = context.analysis.unit_axis(load);
  if (shared.inner_axis() != unit || std::min(shared.contiguous_bytes(), shared.span()) < ir::vector_bytes)
    return std::nullopt;
  Bases threads;
  for (int bit = 0; bit < block.lane_bits; ++bit) threads.push_back(shared.find_stride(ir::vector_bytes << bit));
  // Waves take the nearest rows, so that a thread's copies differ by little but their bases.
  const Layout of_wave(shape, threads);
  for (const Basis& basis : shared.bits_by_stride()) {
    if (shared.bit(basis).stride >= ir::vector_bytes && of_wave.is_register_bit(basis)) threads.push_back(basis);
  }
  threads.resize(block.bits());
  const Layout layout(shape, threads);
  return layout.copy_mask() == 0 && !layout.has_padding() ? std::optional(layout) : std::nullopt;
}

// A direct copy cannot choose its place, so it fetches the element that belongs there. These are the coordinate bits
// in which that differs from this thread's own.
Regs find_flips(Context& context, const SharedLayout& shared, const Layout& layout, const Point& point) {
  ThreadBuilder& builder = context.builder;
  Regs flips;
  for (int axis = 0; axis < std::ssize(layout.shape()); ++axis) {
    const auto flipped = [&](const Point& place) { return shared.occupant_of(place)[axis] ^ place[axis]; };
    std::vector<int> amounts;
    for (const Basis& basis : layout.threads()) amounts.push_back(flipped(basis.point()));
    flips.push_back(builder.with(Opcode::bit_xor, builder.select_amounts(context.thread(), amounts, Opcode::bit_xor),
                                 flipped(point)));
  }
  return flips;
}

}  // namespace

Regs start_fetch(Context& context, const Op& load) {
  const Layout layout = fetched_layout(context, load);
  const Runs runs(context, load, layout);
  BlockAddressing addressing(context, load, layout);
  const Reg zero = context.builder.constant(parameter_of(context, load).dtype, 0);
  Regs words;
  for (const Point& start : runs.starts) {
    const Reg exists = context.builder.both(context.is_inside(layout, start), addressing.exists(start));
    const Regs loaded = load_run(context, addressing, start, Regs(runs.width, zero), exists);
    words.insert(words.end(), loaded.begin(), loaded.end());
  }
  return words;
}

void write_fetched(Context& context, const Op& load, const Regs& words, const SharedTile& destination) {
  const Layout layout = fetched_layout(context, load);
  const Runs runs(context, load, layout);
  const DType dtype = parameter_of(context, load).dtype;
  const Regs elements = context.builder.unpack(words, dtype, layout.register_count());
  RegisterTile tile{layout, elements};
  auto element = elements.begin();
  for (const Point& start : runs.starts) {
    for (int i = 0; i < runs.width; ++i) tile.regs[layout.find_register(runs.element(start, i))] = *element++;
  }
  const int unit = context.analysis.unit_axis(load);
  const int inner = destination.layout.inner_axis();
  if (size_of(dtype) == 1 && inner != unit) pair_rows(context.builder, tile, {inner, 1}, {unit, 1});
  write_shared(context, destination, tile);
}

bool copies_directly(const Context& context, const Op& load) {
  return context.analysis.target.copy_direct && lanes_reach_any_row(context, load) &&
         direct_layout(context, load).has_value();
}

void emit_copy_direct(Context& context, const Op& load, const SharedTile& destination) {
  ThreadBuilder& builder = context.builder;
  const SharedLayout& shared = destination.layout;
  const Layout layout = direct_layout(context, load).value();
  std::vector<int> strides;
  for (int bit = context.choice.block.lane_bits; bit < context.choice.block.bits(); ++bit)
    strides.push_back(shared.bit(layout.threads()[bit]).stride);
  const Reg of_wave = builder.cast(builder.select_amounts(context.warp(), strides, Opcode::add), DType::u32);
  for (const Point& start : Runs(context, load, layout).starts) {
    BlockAddressing addressing(context, load, layout, find_flips(context, shared, layout, start));
    const BlockAddressing::Buffer from = addressing.buffer(start, addressing.exists(start));
    const Reg to = builder.with(Opcode::add, builder.add(destination.base, of_wave), shared.at(start).stride);
    builder.emit({.code = Code::copy_direct, .inputs = {to, from.base, from.offset}});
  }
}

}  // namespace safetile::detail::gpu
