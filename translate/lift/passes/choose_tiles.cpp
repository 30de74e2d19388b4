#include <algorithm>
#include <bit>

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/passes/grid.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

// Up to this many operations, a thread of the port can hold several of the original's, and load them as a vector.
constexpr int light_operations = 160;

bool is_light(const Kernel& kernel) {
  int operations = 0;
  int accesses = 0;
  visit(kernel.body, [&](const Expr& expr) {
    operations += expr->op == Op::call ? 8 : expr->args.empty() ? 0 : 1;
    accesses += is_access(expr) ? 1 : 0;
  });
  return operations <= light_operations && accesses <= 7 && !contains(kernel.body, Kind::counted) &&
         !contains(kernel.body, Kind::repeat);
}

// The axis along which an access moves least.
int nearest_axis(Algebra& algebra, const std::vector<int>& axes, const Expr& access) {
  const Polynomial position = algebra.of(access->args[index_arg]);
  const auto distance = [&](int axis) {
    const Polynomial slope = position.slope(algebra.atom_of(Op::global, axis));
    return std::tuple(slope == 0, slope.degree(), slope.content());
  };
  const int nearest = std::ranges::min(axes, {}, distance);
  return distance(nearest) < std::tuple(false, 0, 17) ? nearest : -1;
}

int fitted(int lanes, const Expr& count) {
  const auto known = as_integer(count->op == Op::min ? count->args[0] : count);
  return known > 0 && known < lanes ? static_cast<int>(std::bit_ceil(static_cast<unsigned>(*known))) : lanes;
}

void retile(Kernel& kernel, std::vector<int> axes) {
  Algebra algebra(kernel);
  int written = -1;
  int read = -1;
  visit(kernel.body, [&](const Expr& expr) {
    if (!is_access(expr) || kernel.buffers[expr->id].space != Space::global) return;
    const int nearest = nearest_axis(algebra, axes, expr);
    if (expr->op != Op::load && written < 0) written = nearest;
  });
  const int inner = written >= 0 ? written : axes[0];
  visit(kernel.body, [&](const Expr& expr) {
    const int nearest = expr->op == Op::load && kernel.buffers[expr->id].space == Space::global
                            ? nearest_axis(algebra, axes, expr)
                            : -1;
    if (nearest >= 0 && nearest != inner) read = nearest;
  });
  const bool light = is_light(kernel);
  const int total =
      light ? 1024 : std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(kernel.lane_count()))), 32, 256);
  std::erase(axes, inner);
  // Of the digits of one index, the last to be split off lies next to the innermost.
  const int second = read >= 0 ? read : axes.empty() ? -1 : kernel.axes.size() > 3 ? axes.back() : axes[0];
  for (const int axis : axes) kernel.axes[axis].lanes = 1;
  const int width = second < 0 ? total : read >= 0 || !light ? 32 : kernel.axes.size() > 3 ? 64 : 128;
  kernel.axes[inner].lanes = fitted(width, kernel.axes[inner].count);
  if (second >= 0) kernel.axes[second].lanes = fitted(total / kernel.axes[inner].lanes, kernel.axes[second].count);
  kernel.order_lanes(second >= 0 ? std::vector{second, inner} : std::vector{inner});
  if (light) kernel.warps = 0;
}

// A kernel that walks its output backwards does the same work with its threads or blocks renumbered.
void reverse_descending_axes(Kernel& kernel) {
  Algebra algebra(kernel);
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    const Axis& own = kernel.axes[axis];
    const Op op = own.count ? Op::global : Op::block;
    const bool descends = contains(kernel.body, [&](const Expr& expr) {
      if (expr->op != Op::store || kernel.buffers[expr->id].space != Space::global) return false;
      return algebra.of(expr->args[index_arg]).slope(algebra.atom_of(op, axis)).is_negative();
    });
    if (descends) replace_leaf(kernel, op, axis, (own.count ? own.count : own.programs) - leaf(op, axis) - index(1));
  }
}

std::string name_of_count(const Kernel& kernel, const Axis& axis) {
  if (kernel.rank == 1 && axis.position == 0) return "count";
  return (axis.index_name.empty() ? axis.name : axis.index_name) + "_count";
}

}  // namespace

void set_lanes(Kernel& kernel, int axis, int lanes) {
  kernel.axes[axis].lanes = lanes;
  kernel.axes[axis].programs = ceil_div(kernel.axes[axis].count, index(lanes));
}

void choose_tiles(Kernel& kernel) {
  std::vector<int> merged;
  bool is_free = true;
  for (int axis = 0; axis < std::ssize(kernel.axes); ++axis) {
    if (kernel.axes[axis].count) merged.push_back(axis);
    is_free &= kernel.axes[axis].count || kernel.axes[axis].lanes == 1;
  }
  kernel.warps = 1;
  // A kernel that is launched with one thread a block gains as much as any.
  if (is_free && !merged.empty()) retile(kernel, merged);
  if (kernel.warps != 0)
    kernel.warps = static_cast<int>(std::bit_ceil(static_cast<unsigned>(kernel.lane_count() + 31) / 32));

  Expr inside = truth(true);
  for (const int axis : merged) {
    Axis& own = kernel.axes[axis];
    own.count = kernel.add_parameter(name_of_count(kernel, own), own.count);
    set_lanes(kernel, axis, own.lanes);
    inside = both(inside, kernel.inside(axis));
  }
  reverse_descending_axes(kernel);
  kernel.is_tiled = true;
  if (merged.empty()) return;
  Block whole;
  whole.push_back(branch(inside, std::move(kernel.body)));
  kernel.body = std::move(whole);
}

}  // namespace safetile::detail::port::lifter
