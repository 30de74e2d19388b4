#include "backends/gpu/emit/context.hpp"

#include <algorithm>

#include "backends/gpu/lanes/lane_plan.hpp"
#include "backends/gpu/layout/matrix_layout.hpp"
#include "backends/gpu/passes/streaming.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {

const RegisterTile* Values::find(Value value, const Layout& layout) const {
  const auto found = std::ranges::find(tiles_[value], layout, &RegisterTile::layout);
  return found == tiles_[value].end() ? nullptr : &*found;
}

const RegisterTile& Values::get(Value value, const Layout& layout) const {
  const RegisterTile* found = find(value, layout);
  if (found == nullptr) ir::internal_error("a tile is needed in a layout that was not planned");
  return *found;
}

const RegisterTile& Values::any(Value value) const {
  ir::expect(!tiles_[value].empty(), "a value is needed that was not computed");
  return tiles_[value].front();
}

Context::Context(const Analysis& analysed, const ScheduleChoice& chosen, const LayoutPlan& planned, Program& program)
    : analysis(analysed),
      choice(chosen),
      layouts(planned),
      streaming(find_streaming_accesses(analysed)),
      builder(program, analysed.target.paired_arithmetic),
      values(analysed.function.types.size()),
      resources(analysed.function.parameters.size()),
      lanes(chosen.lanes ? std::make_shared<LanePlan>(analysed, planned, chosen.block) : nullptr) {}

Reg Context::thread() {
  return choice.teams > 1 ? builder.with(Opcode::bit_and, thread_in_block(), choice.block.threads() - 1)
                          : thread_in_block();
}

Reg Context::warp() {
  const Reg in_block = uniform(builder.with(Opcode::shr, thread_in_block(), choice.block.lane_bits));
  return choice.teams > 1 ? builder.with(Opcode::bit_and, in_block, choice.block.warps() - 1) : in_block;
}

Reg Context::warpgroup() {
  return builder.with(Opcode::shr, uniform(builder.with(Opcode::shr, thread_in_block(), choice.block.lane_bits)),
                      log2_of(warpgroup_warps));
}

Reg Context::offset_along(Reg index, const Bases& bases, int axis) {
  std::vector<int> steps;
  for (const Basis& basis : bases) steps.push_back(basis.axis == axis ? basis.step : 0);
  return builder.select_amounts(index, steps, Opcode::add);
}

Reg Context::is_inside(const Layout& layout, const Point& point) {
  Reg inside = builder.boolean(true);
  for (int axis = 0; axis < std::ssize(layout.shape()); ++axis) {
    const int room = layout.shape()[axis] - point[axis];
    if (layout.thread_mask(axis) >= room)
      inside = builder.both(inside, builder.with(Opcode::lt, thread_offset(layout, axis), room));
  }
  return inside;
}

int Context::add_resource(Resource resource) {
  // Teams are at different places in the program, so no buffer is known to be free for another's use.
  if (choice.teams > 1)
    resource = {choice.teams * round_up(resource.bytes, resource.alignment), resource.alignment, true};
  resources.push_back(resource);
  return static_cast<int>(resources.size()) - 1;
}

Reg Context::address_of(int resource) {
  const Reg own = builder.with(Opcode::mul, team(), resources[resource].bytes / choice.teams);
  return builder.add(builder.pure({.code = Code::shared_buffer, .index = resource}, DType::u32),
                     builder.cast(own, DType::u32));
}

Reg Context::add_common_memory(int bytes, int alignment) {
  resources.push_back({bytes, alignment, true});
  return builder.pure({.code = Code::shared_buffer, .index = static_cast<int>(resources.size()) - 1}, DType::u32);
}

SharedTile Context::allocate(const SharedLayout& layout) {
  const int resource = add_resource({layout.bytes(), layout.alignment()});
  return {layout, address_of(resource), resource};
}

void Context::mark(const SharedTile& tile, bool writes) {
  if (tile.resource >= 0) builder.emit(hazard(tile.resource, writes));
}

Instruction Context::barrier() {
  if (choice.block.warps() == 1) return {.code = Code::warp_barrier};
  return {.code = Code::barrier,
          .inputs = choice.teams > 1 ? Regs{builder.with(Opcode::add, team(), 1)} : Regs{},
          .index = choice.warp_specialized ? 1 : 0,
          .count = choice.block.threads()};
}

int Context::pattern_number(const std::vector<int>& description) {
  return patterns_.try_emplace(description, static_cast<int>(patterns_.size()) + 1).first->second;
}

}  // namespace safetile::detail::gpu
