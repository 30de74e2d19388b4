#include <algorithm>

#include "translate/lift/passes/enter_views.hpp"
#include "translate/lift/passes/passes.hpp"
#include "translate/lift/passes/split_last_row.hpp"

namespace safetile::detail::port::lifter {
namespace {

// Unless blocks race, such a load sees what the launch started with.
bool is_early_load(const Site& site) { return !site.writes() && !site.may_follow_write; }

using Parts = std::map<std::vector<Polynomial>, std::vector<std::size_t>>;

// The accesses, grouped by how the grid moves them, if each group has a partition. The launch then
// checks that the groups do not overlap.
std::optional<Parts> find_parts(const Kernel& kernel, Algebra& algebra, const std::vector<Site>& sites,
                                bool skips_early_loads) {
  Parts parts;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (skips_early_loads && is_early_load(sites[i])) continue;
    std::vector<Polynomial> slopes;
    for (int axis = 0; axis < std::ssize(kernel.axes); ++axis)
      slopes.push_back(algebra.of(sites[i].position()).slope(algebra.atom_of(Op::block, axis)));
    parts[slopes].push_back(i);
  }
  for (const auto& [slopes, members] : parts) {
    std::vector<Site> own;
    for (const std::size_t i : members) own.push_back(sites[i]);
    const auto view = std::ranges::any_of(own, &Site::writes) ? find_owned_view(kernel, algebra, own) : std::nullopt;
    if (!view || (parts.size() > 1 && !view->is_exact)) return std::nullopt;
  }
  return parts;
}

// Where no one partition holds all accesses to a tensor, gives some of them buffers of their own.
bool divide(Kernel& kernel, int buffer) {
  Algebra algebra(kernel);
  const std::vector<Site> sites = sites_of(kernel, buffer);
  if (find_owned_view(kernel, algebra, sites)) return false;
  if (split_last_row(kernel, buffer)) return true;

  auto parts = find_parts(kernel, algebra, sites, false);
  const bool needs_copy = !parts;
  if (needs_copy) parts = find_parts(kernel, algebra, sites, true);
  if (!parts) return false;

  const Buffer whole = kernel.buffers[buffer];
  std::vector<int> owners(sites.size(), buffer);
  for (auto part = std::next(parts->begin()); part != parts->end(); ++part) {
    for (const std::size_t i : part->second) owners[i] = static_cast<int>(kernel.buffers.size());
    kernel.buffers.push_back(whole);
    kernel.buffers.back().part_of = buffer;
  }
  if (needs_copy) {
    for (std::size_t i = 0; i < sites.size(); ++i) {
      if (is_early_load(sites[i])) owners[i] = static_cast<int>(kernel.buffers.size());
    }
    kernel.buffers.push_back(whole);
    kernel.buffers.back().name += "_before";
    kernel.buffers.back().copy_of = buffer;
    kernel.notes.push_back("blocks read parts of " + whole.name +
                           " that they do not own, so each launch first copies it");
  }
  // rewrite meets accesses in the order in which sites_of lists them.
  auto owner = owners.begin();
  rewrite(kernel.body, [&](const Expr& expr) {
    if (!is_access(expr) || expr->id != buffer) return expr;
    Node moved = *expr;
    moved.id = *owner++;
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
        divide(kernel, id))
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
    if (first_atomic(sites) == nullptr)
      view = (written.contains(id) ? find_owned_view : find_read_view)(kernel, algebra, sites);
    if (!written.contains(id)) {
      if (!view || !has_rectangle(kernel, algebra, *view)) continue;
    } else if (view) {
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
    buffer.must_fit = view->must_fit;
    for (const Requirement& requirement : view->requirements) kernel.require(requirement.condition, requirement.why);
    if (view->is_checked_at_run_time)
      kernel.notes.push_back("that a block keeps to its own rows of " + buffer.name + " is checked as it runs");
    views.emplace(id, *std::move(view));
  }
  enter_views(kernel, algebra, views);
  return unproved;
}

}  // namespace safetile::detail::port::lifter
