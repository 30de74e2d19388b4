#include <algorithm>

#include "translate/lift/passes/enter_views.hpp"
#include "translate/lift/passes/passes.hpp"

namespace safetile::detail::port::lifter {
namespace {

// The loads that come before every store of their block. Unless blocks race, they see what the launch started with.
std::vector<Site>::const_iterator end_of_early_loads(const std::vector<Site>& sites) {
  const auto first_write = std::ranges::find_if(sites, &Site::writes);
  return std::find_if(sites.begin(), first_write, [&](const Site& site) {
    return site.outermost_loop >= 0 && site.outermost_loop == first_write->outermost_loop;
  });
}

bool read_from_a_copy(Kernel& kernel, int buffer) {
  Algebra algebra(kernel);
  const std::vector<Site> sites = sites_of(kernel, buffer);
  const auto late = end_of_early_loads(sites);
  if (late == sites.begin() || find_owned_view(kernel, algebra, sites) ||
      !find_owned_view(kernel, algebra, {late, sites.end()}))
    return false;
  Buffer copy = kernel.buffers[buffer];
  kernel.notes.push_back("blocks read parts of " + copy.name + " that they do not own, so each launch first copies it");
  copy.name += "_before";
  copy.copy_of = buffer;
  kernel.buffers.push_back(copy);
  // rewrite meets accesses in the order in which sites_of lists them.
  auto left = late - sites.begin();
  rewrite(kernel.body, [&](const Expr& expr) {
    if (!is_access(expr) || expr->id != buffer || left-- <= 0) return expr;
    Node moved = *expr;
    moved.id = static_cast<int>(kernel.buffers.size()) - 1;
    return make(std::move(moved));
  });
  return true;
}

const Site* first_atomic(const std::vector<Site>& sites) {
  const auto found = std::ranges::find(sites, Op::atomic, [](const Site& site) { return site.access->op; });
  return found == sites.end() ? nullptr : &*found;
}

AtomicUse explain_atomic(Algebra& algebra, const Buffer& buffer, const std::vector<Site>& sites) {
  if (const Site* site = first_atomic(sites))
    return {buffer.name, true, site->access->place, "the original uses atomics on it"};
  for (const Site& site : sites) {
    if (site.writes() && algebra.dependence(site.position()).on_data)
      return {buffer.name, false, site.access->place, "it is written at indices that come from data"};
  }
  return {buffer.name, false, std::ranges::find_if(sites, &Site::writes)->access->place,
          "no race was found, but neither was a partition that gives each block its own elements"};
}

}  // namespace

std::vector<int> assign_ownership(Kernel& kernel) {
  std::vector<int> unproved;
  for (const int id : written_buffers(kernel.body)) {
    if (kernel.buffers[id].space == Space::global && first_atomic(sites_of(kernel, id)) == nullptr &&
        read_from_a_copy(kernel, id))
      unproved.push_back(id);
  }
  const std::set<int> written = written_buffers(kernel.body);
  Algebra algebra(kernel);
  std::map<int, View> views;
  for (int id = 0; id < std::ssize(kernel.buffers); ++id) {
    Buffer& buffer = kernel.buffers[id];
    const std::vector<Site> sites = buffer.space == Space::global ? sites_of(kernel, id) : std::vector<Site>{};
    if (sites.empty()) continue;
    std::optional<View> view;
    if (!written.contains(id)) {
      view = find_read_view(kernel, algebra, sites);
      if (!view || !has_rectangle(kernel, algebra, *view)) continue;
    } else if (first_atomic(sites) == nullptr && (view = find_owned_view(kernel, algebra, sites))) {
      buffer.role = Role::mut;
    } else {
      buffer.role = Role::atomic;
      kernel.atomics.push_back(explain_atomic(algebra, buffer, sites));
      if (first_atomic(sites) == nullptr ||
          std::ranges::any_of(sites, [](const Site& site) { return site.access->op == Op::store; }))
        unproved.push_back(id);
      continue;
    }
    buffer.view = view->axes;
    buffer.offset = view->offset;
    buffer.is_exact = view->is_exact;
    for (const Requirement& requirement : view->requirements) kernel.require(requirement.condition, requirement.why);
    if (view->is_checked_at_run_time)
      kernel.notes.push_back("that a block keeps to its own rows of " + buffer.name + " is checked as it runs");
    views.emplace(id, *std::move(view));
  }
  enter_views(kernel, algebra, views);
  return unproved;
}

}  // namespace safetile::detail::port::lifter
