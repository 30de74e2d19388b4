#include "runtime/graph/net_use.hpp"

#include <algorithm>
#include <unordered_map>

namespace safetile::detail {
namespace {

/// A replay claims each part, and its cost must not grow with the number of steps.
constexpr std::size_t most_parts = 16;
/// Each use is compared with every part, so the hope that they will join is given up at this many.
constexpr std::size_t most_unjoined_parts = 1024;

}  // namespace

void NetUse::add(const Footprint& footprint, Use use) {
  const auto includes_it = [&](const Part& old) {
    return (old.use != Use::read || use == Use::read) && old.footprint.covers(footprint);
  };
  if (std::ranges::any_of(parts_, includes_it)) return;
  std::erase_if(parts_, [&](const Part& old) { return old.use == use && footprint.covers(old.footprint); });
  parts_.push_back({footprint, use});
  join_parts(use);
  if (parts_.size() > most_unjoined_parts) limit_parts();
}

// Disjoint parts that have as many bytes as the range around them are that range, as the chunks of a tensor are.
void NetUse::join_parts(Use use) {
  std::vector<const Footprint*> pieces;
  Footprint range;
  std::uint64_t bytes = 0;
  for (const Part& part : parts_) {
    if (part.use != use) continue;
    pieces.push_back(&part.footprint);
    range = range.range_with(part.footprint);
    bytes += part.footprint.size();
  }
  if (pieces.size() == 1 || bytes != range.size()) return;
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
    const auto overlaps_piece = [&](const Footprint* other) { return other->overlaps(**piece); };
    if ((*piece)->overlaps_itself() || std::any_of(pieces.begin(), piece, overlaps_piece)) return;
  }
  std::erase_if(parts_, [&](const Part& part) { return part.use == use; });
  parts_.push_back({range, use});
}

void NetUse::limit_parts() {
  for (const bool reads : {true, false}) {
    const auto is_of_kind = [&](const Part& part) { return (part.use == Use::read) == reads; };
    if (static_cast<std::size_t>(std::ranges::count_if(parts_, is_of_kind)) <= most_parts) continue;
    Footprint range;
    for (const Part& part : parts_) {
      if (is_of_kind(part)) range = range.range_with(part.footprint);
    }
    std::erase_if(parts_, is_of_kind);
    parts_.push_back({range, reads ? Use::read : Use::update});
  }
}

std::vector<NetUse> find_net_uses(std::span<const GraphStep> steps) {
  std::vector<NetUse> net_uses;
  std::unordered_map<const Storage*, std::size_t> places;
  for (const GraphStep& step : steps) {
    for (const auto& [tensor, use] : step.uses) {
      if (tensor.layout.size() == 0) continue;
      const auto [place, is_new] = places.emplace(tensor.storage.get(), net_uses.size());
      if (is_new) net_uses.emplace_back(tensor.storage);
      net_uses[place->second].add(footprint_of(tensor), use);
    }
  }
  return net_uses;
}

}  // namespace safetile::detail
