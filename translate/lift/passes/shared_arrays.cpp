#include <algorithm>

#include "translate/lift/ir/lanes.hpp"
#include "translate/lift/ir/sites.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

constexpr std::int64_t most_inferred_bytes = 48 << 10;

std::int64_t inferred_size(const Kernel& kernel, int buffer) {
  Algebra algebra(kernel);
  std::int64_t size = 1;
  for (const Site& site : sites_of(kernel, buffer)) {
    // What is never written holds nothing to read.
    if (!site.writes()) continue;
    size = std::max(size, algebra.range(algebra.of(site.position()), algebra.facts_of_any(site.guards)).high + 1);
    if (size > most_inferred_bytes / size_of(kernel.buffers[buffer].element))
      throw Refusal{site.access->place, "extern __shared__ memory of unknown size",
                    "give its size with --shared BYTES"};
  }
  return size;
}

// An iota as long as the lanes along its axis is their thread index.
Expr by_threads(const Kernel& kernel, const Expr& position) {
  return rewrite(position, [&](const Expr& part) {
    const auto axis = std::ranges::find(kernel.axes, part->id, &Axis::position);
    const bool is_thread = part->op == Op::iota && axis != kernel.axes.end() && axis->lanes == part->bits;
    return is_thread ? leaf(Op::thread, static_cast<int>(axis - kernel.axes.begin())) : part;
  });
}

bool is_private(const Kernel& kernel, FixedLanes& fixed, const std::vector<Site>& sites) {
  std::vector<std::int64_t> first;
  for (const Site& site : sites) {
    const auto cells = fixed.of(by_threads(kernel, site.position()));
    if (!cells || site.access->op == Op::atomic) return false;
    std::vector<std::int64_t> positions;
    for (const Cell& cell : cells->cells) positions.push_back(cell.bits);
    if (first.empty()) first = positions;
    if (positions != first) return false;
  }
  return std::ssize(std::set(first.begin(), first.end())) == kernel.lane_count();
}

void make_variable(Kernel& kernel, int buffer) {
  const Expr variable = kernel.add_variable(kernel.buffers[buffer].name, kernel.buffers[buffer].element);
  rewrite(kernel.body, [&](const Expr& expr) { return expr->op == Op::load && expr->id == buffer ? variable : expr; });
  replace_all(kernel.body, [&](Statement statement, Block& result) {
    if (statement.kind == Kind::declare && statement.id == buffer)
      return result.push_back(let(variable, number(variable->type, 0)));
    if (statement.kind != Kind::effect || statement.args[0]->id != buffer)
      return result.push_back(std::move(statement));
    const Exprs& args = statement.args[0]->args;
    result.push_back(assign(variable, select(args[mask_arg], args[data_arg], variable)));
  });
}

}  // namespace

std::int64_t size_dynamic_shared(Kernel& kernel, std::optional<std::int64_t> launch_bytes) {
  const auto is_dynamic = [](const Buffer& buffer) { return buffer.space == Space::shared && buffer.size == 0; };
  const auto buffer = std::ranges::find_if(kernel.buffers, is_dynamic);
  if (buffer == kernel.buffers.end()) return 0;
  const int unit = size_of(buffer->element);
  buffer->size = launch_bytes >= unit ? *launch_bytes / unit
                                      : inferred_size(kernel, static_cast<int>(buffer - kernel.buffers.begin()));
  return buffer->size * unit;
}

void privatize_shared_arrays(Kernel& kernel) {
  for (int id = 0; id < std::ssize(kernel.buffers); ++id) {
    if (kernel.buffers[id].space != Space::shared) continue;
    const Algebra algebra(kernel);
    FixedLanes fixed(kernel, algebra);
    if (is_private(kernel, fixed, sites_of(kernel, id))) make_variable(kernel, id);
  }
}

}  // namespace safetile::detail::port::lifter
