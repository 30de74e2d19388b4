#include "backends/gpu/emit/context.hpp"

#include <algorithm>

#include "ir/diagnostics.hpp"

namespace safetile::detail::gpu {

const RegisterTile& Values::get(Value value, const Layout& layout) const {
  const auto found = std::ranges::find(tiles_[value], layout, &RegisterTile::layout);
  ir::expect(found != tiles_[value].end(), "a tile is needed in a layout that was not planned");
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
      builder(program),
      values(analysed.function.types.size()),
      resources(analysed.function.parameters.size()) {}

Reg Context::warp() {
  const Reg number = builder.with(Opcode::shr, thread(), choice.block.lane_bits);
  return builder.pure({.code = Code::shuffle_from, .inputs = {number}}, DType::i32);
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

int Context::add_resource(const Resource& resource) {
  resources.push_back(resource);
  return static_cast<int>(resources.size()) - 1;
}

SharedTile Context::allocate(const SharedLayout& layout) {
  const int resource = add_resource({layout.bytes(), layout.alignment()});
  return {layout, address_of(resource), resource};
}

void Context::mark(const SharedTile& tile, bool writes) {
  if (tile.resource >= 0) builder.emit(hazard(tile.resource, writes));
}

Instruction Context::barrier() const {
  if (choice.block.warps() == 1) return {.code = Code::warp_barrier};
  return {.code = Code::barrier, .index = choice.warp_specialized ? 1 : 0, .count = choice.block.threads()};
}

int Context::pattern_number(const std::vector<int>& description) {
  return patterns_.try_emplace(description, static_cast<int>(patterns_.size()) + 1).first->second;
}

}  // namespace safetile::detail::gpu
