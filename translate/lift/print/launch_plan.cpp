#include "translate/lift/print/launch_plan.hpp"

#include <algorithm>

#include "translate/lift/ir/algebra.hpp"

namespace safetile::detail::port::lifter {
namespace {

// The view's axis for each axis of the grid, if the view has exactly one tile for each program.
std::optional<std::map<int, int>> grid_of(const Kernel& kernel, Algebra& algebra, const Buffer& buffer) {
  std::map<int, int> found;
  for (int i = 0; buffer.must_fit && i < std::ssize(buffer.view); ++i) {
    const ViewAxis& along = buffer.view[i];
    if (along.axis < 0) continue;
    const Axis& axis = kernel.axes[along.axis];
    const Polynomial extent = algebra.of(along.extent);
    if (extent == algebra.of(axis.programs) * along.tile ||
        (axis.count && extent * axis.lanes == algebra.of(axis.count) * along.tile))
      found[along.axis] = i;
  }
  const auto in_grid = [](const Axis& axis) { return axis.programs != nullptr; };
  return buffer.must_fit && std::ssize(found) == std::ranges::count_if(kernel.axes, in_grid) ? std::optional(found)
                                                                                             : std::nullopt;
}

}  // namespace

LaunchPlan::LaunchPlan(const Kernel& kernel)
    : kernel_name(kernel.name + (kernel.name.find("ernel") == std::string::npos ? "_kernel" : "_program")) {
  std::set<std::pair<Op, int>> used;
  const auto note = [&](const Expr& expr) {
    if (is_access(expr) && kernel.buffers[expr->id].space == Space::global) used.emplace(Op::load, expr->id);
    if (expr->op == Op::parameter || expr->op == Op::grid || expr->op == Op::present) used.emplace(expr->op, expr->id);
  };
  visit(kernel.body, note);
  for (const Requirement& requirement : kernel.requirements) visit(requirement.condition, note);
  for (const Argument& argument : kernel.arguments) {
    if (auto taken = used.extract({argument.host.is_tensor ? Op::load : Op::parameter, argument.id}))
      inputs.push_back(taken.value());
  }
  inputs.insert(inputs.end(), used.begin(), used.end());

  Algebra algebra(kernel);
  std::set<std::optional<std::map<int, int>>> grids;
  int muts = 0;
  bool has_whole_axis = false;
  for (const Buffer& buffer : kernel.buffers) {
    if (buffer.role == Role::ref) continue;
    grids.insert(grid_of(kernel, algebra, buffer));
    ++muts;
    has_whole_axis |= std::ranges::count(buffer.view, -1, &ViewAxis::axis) != 0;
  }
  is_inferred = grids.size() == 1 && grids.begin()->has_value() && (muts == 1 || !has_whole_axis);
  if (is_inferred) {
    grid_axes = **grids.begin();
    return;
  }
  std::vector<int> order;
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    if (kernel.axes[axis].programs) order.push_back(axis);
  }
  std::ranges::sort(
      order, {}, [&](int axis) { return std::pair(kernel.axes[axis].count ? kernel.axes[axis].position : -1, -axis); });
  for (int i = 0; i < std::ssize(order); ++i) grid_axes[order[i]] = i;
}

}  // namespace safetile::detail::port::lifter
