#include "runtime/graph/dependences.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <unordered_map>

namespace safetile::detail {
namespace {

struct Touch {
  Footprint footprint;
  int step;
};

/// Those that no later write covers.
struct Touches {
  std::vector<Touch> reads;
  std::vector<Touch> writes;
};

bool borrows_memory(const GraphStep& step) {
  return std::ranges::any_of(
      step.uses, [](const TensorUse& use) { return use.tensor.storage && use.tensor.storage->is_borrowed(); });
}

/// For each step, latest first, earlier steps that conflict with it, and through which it follows all that do.
Dependences find_conflicts(std::span<const GraphStep> steps) {
  // Borrowed memory may be any other storage under another name.
  const bool by_address_alone = std::ranges::any_of(steps, borrows_memory);
  std::unordered_map<const Storage*, Touches> touches;
  Dependences conflicts(steps.size());
  for (int step = 0; step < std::ssize(steps); ++step) {
    std::vector<int>& earlier = conflicts[step];
    for (const auto& [tensor, use] : steps[step].uses) {
      const Footprint footprint = footprint_of(tensor);
      if (footprint.is_empty()) continue;
      const auto follow = [&, writes = use != Use::read](std::vector<Touch>& others) {
        for (const Touch& old : others) {
          if (old.step != step && old.footprint.overlaps(footprint)) earlier.push_back(old.step);
        }
        if (writes) std::erase_if(others, [&](const Touch& old) { return footprint.covers(old.footprint); });
      };
      Touches& known = touches[by_address_alone ? nullptr : tensor.storage.get()];
      follow(known.writes);
      if (use != Use::read) follow(known.reads);
      (use == Use::read ? known.reads : known.writes).push_back({footprint, step});
    }
    std::ranges::sort(earlier, std::greater());
    earlier.erase(std::ranges::unique(earlier).begin(), earlier.end());
  }
  return conflicts;
}

}  // namespace

Dependences find_dependences(std::span<const GraphStep> steps) {
  const Dependences conflicts = find_conflicts(steps);
  Dependences needed(steps.size());
  std::vector<int> last_descendant(steps.size(), -1);
  for (int step = 0; step < std::ssize(steps); ++step) {
    // Ancestors are searched latest first, and only as far as it takes to decide about each candidate.
    std::priority_queue<int> unsearched;
    const auto reach = [&](int ancestor) {
      if (std::exchange(last_descendant[ancestor], step) != step) unsearched.push(ancestor);
    };
    for (const int candidate : conflicts[step]) {
      while (last_descendant[candidate] != step && !unsearched.empty() && unsearched.top() > candidate) {
        const int ancestor = unsearched.top();
        unsearched.pop();
        std::ranges::for_each(conflicts[ancestor], reach);
      }
      if (last_descendant[candidate] != step) needed[step].push_back(candidate);
      reach(candidate);
    }
    std::ranges::reverse(needed[step]);
  }
  return needed;
}

}  // namespace safetile::detail
