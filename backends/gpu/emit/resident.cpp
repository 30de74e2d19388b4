#include "backends/gpu/emit/resident.hpp"

#include <set>

#include "backends/gpu/emit/lane_access.hpp"
#include "backends/gpu/emit/lookup.hpp"
#include "backends/gpu/emit/shared_access.hpp"
#include "backends/gpu/lanes/lane_plan.hpp"

namespace safetile::detail::gpu {
namespace {

SharedTile buffer_of(Context& context, Value value) {
  const ir::Type& type = context.analysis.type(value);
  const SharedLayout layout = SharedLayout::row_major(type.shape, size_of(type.dtype));
  const auto [entry, is_new] = context.buffers.try_emplace(context.analysis.resident.buffer_of(value));
  if (is_new) entry->second = context.add_resource({round_up(layout.bytes(), ir::vector_bytes), layout.alignment()});
  return {layout, context.address_of(entry->second), entry->second};
}

void fill(Context& context, Value target, Bits bits) {
  ThreadBuilder& builder = context.builder;
  const SharedTile tile = buffer_of(context, target);
  const DType dtype = context.analysis.type(target).dtype;
  const Reg own = builder.with(Opcode::mul, context.thread(), ir::vector_bytes);
  Regs inputs = builder.pack(Regs(ir::vector_bytes / size_of(dtype), builder.constant(dtype, bits)));
  inputs.insert(inputs.begin(), builder.add(tile.base, builder.cast(own, DType::u32)));
  context.mark(tile, true);
  const int step = context.choice.block.threads() * ir::vector_bytes;
  for (int done = 0; done < tile.layout.bytes(); done += step) {
    const int left = tile.layout.bytes() - done;
    builder.emit({.code = Code::store_shared,
                  .inputs = inputs,
                  .guard = left < step ? builder.with(Opcode::lt, own, left) : no_reg,
                  .offset = done});
  }
}

bool is_overwritten(const Context& context, const Op& user) {
  return user.code == Opcode::insert && context.lanes && context.lanes->overwrites_all(user);
}

}  // namespace

void fill_ahead(Context& context) {
  if (!context.lanes) return;
  const ResidentTiles& resident = context.analysis.resident;
  std::set<Value> used;
  const auto note = [&](const Op& op) {
    for (const Value result : op.results) used.insert(resident.buffer_of(result));
  };
  for (const Op& op : context.analysis.function.body.ops) {
    const bool loops = op.code == Opcode::for_loop || op.code == Opcode::do_while;
    const ir::Values sources = loops                       ? ir::carried_initial(op)
                               : op.code == Opcode::insert ? ir::Values{op.operands[0]}
                                                           : ir::Values{};
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const Value target = op.results[i];
      const std::optional<Bits> bits = context.analysis.constant(sources[i]);
      if (!bits || !resident.holds(target) || used.contains(resident.buffer_of(target)) || is_overwritten(context, op))
        continue;
      fill(context, target, *bits);
      context.filled_ahead.emplace(sources[i], target, &op);
    }
    note(op);
    for (const ir::Block& region : op.regions) ir::walk(region, note);
  }
}

void enter(Context& context, const Op& user, Value source, Value target) {
  if (context.analysis.resident.share_buffer(source, target) || is_overwritten(context, user)) return;
  // A loop's turn may end with the same constant that the loop began with.
  if (context.filled_ahead.erase({source, target, &user}) > 0) return;
  if (const std::optional<Bits> bits = context.analysis.constant(source)) return fill(context, target, *bits);
  write_shared(context, buffer_of(context, target), context.values.any(source));
}

std::vector<RegisterTile> read_whole(Context& context, Value value) {
  std::vector<RegisterTile> tiles;
  for (const Layout& layout : context.layouts.values[value].computed) {
    tiles.push_back(read_shared(context, buffer_of(context, value), layout, context.analysis.type(value).dtype));
  }
  return tiles;
}

void emit_insert(Context& context, const Op& op) {
  ThreadBuilder& builder = context.builder;
  enter(context, op, op.operands[0], op.result());
  const Layout& layout = context.layouts.updates.at(&op);
  LaneAccess access(context, op, layout);
  if (access.run.empty()) return;
  const SharedTile tile = buffer_of(context, op.result());
  const Combine how = op.attributes.combine;
  const bool repeats = access.mark(tile.resource, true, how != Combine::exchange);
  for (const Point& point : layout.registers()) {
    const auto get = [&](Value value) { return context.values.get(value, layout).at(point); };
    Regs inputs;
    for (const Op* member : access.run) inputs.push_back(get(member->operands[2]));
    inputs = builder.pack(inputs);
    inputs.insert(inputs.begin(), address_of(builder, tile, get(access.coordinates[0])));
    const Reg mine = builder.both(context.is_first_copy(layout), context.is_inside(layout, point));
    builder.emit({.code = how == Combine::exchange ? Code::store_shared : Code::atomic_shared,
                  .inputs = inputs,
                  .guard = builder.both(mine, get(op.operands[3])),
                  .combine = how,
                  .offset = access.offset * tile.layout.element_bytes(),
                  .atomic = repeats});
  }
}

RegisterTile emit_lookup(Context& context, const Op& op, const Layout& layout) {
  ThreadBuilder& builder = context.builder;
  LaneAccess access(context, op, layout);
  if (access.run.empty()) return context.loaded_in_runs.at(&op);
  const SharedTile tile = buffer_of(context, op.operands[0]);
  const DType dtype = context.analysis.type(op.result()).dtype;
  const auto width = static_cast<int>(access.run.size());
  const bool is_masked = op.operands.size() > 2;
  access.mark(tile.resource, false, false);
  for (const Op* member : access.run) context.loaded_in_runs[member] = {layout, {}};
  for (const Point& point : layout.registers()) {
    const auto get = [&](Value value) { return context.values.get(value, layout).at(point); };
    Regs inputs = is_masked ? builder.pack(Regs(width, builder.constant(dtype, 0))) : Regs{};
    inputs.insert(inputs.begin(), address_of(builder, tile, get(access.coordinates[0])));
    const Reg wanted = is_masked ? get(op.operands[2]) : builder.boolean(true);
    const Regs stored = builder.emit({.code = Code::load_shared,
                                      .inputs = inputs,
                                      .guard = builder.both(context.is_inside(layout, point), wanted),
                                      .offset = access.offset * size_of(dtype)},
                                     ThreadBuilder::packed_types(dtype, width));
    const Regs elements = builder.unpack(stored, dtype, width);
    for (int i = 0; i < width; ++i) context.loaded_in_runs[access.run[i]].regs.push_back(elements[i]);
  }
  return context.loaded_in_runs.at(&op);
}

}  // namespace safetile::detail::gpu
