#include "runtime/shared_memory.hpp"

#include <algorithm>
#include <utility>

namespace safetile::detail {

SharedMemory::Share& SharedMemory::join(const std::byte* data, std::int64_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(data);
  Region& region = region_around(begin, begin + bytes);
  Share& share = *region.shares.emplace_back(std::make_unique<Share>());
  share.bytes_ = {data, bytes};
  share.region_ = &region;
  return share;
}

void SharedMemory::leave(const Share& share) {
  Region& region = *share.region_;
  const auto place = std::ranges::find(region.shares, &share, &std::unique_ptr<Share>::get);
  place->swap(region.shares.back());
  region.shares.pop_back();
  // Its owner may now write the memory unseen, so poison lasts only where another storage still names it.
  region.history.drop_doubts_unless([&](const Footprint& doubted) {
    return std::ranges::any_of(region.shares, [&](const auto& other) { return other->bytes_.overlaps(doubted); });
  });
}

SharedMemory::Region& SharedMemory::region_around(std::uintptr_t begin, std::uintptr_t end) {
  auto next = regions_.upper_bound(begin);
  if (next != regions_.end() && next->second.begin <= begin && end <= next->second.end) return next->second;

  forget_unused();
  Region joined;
  joined.begin = begin;
  joined.end = end;
  for (next = regions_.upper_bound(begin); next != regions_.end() && next->second.begin < end;) {
    if (Region& old = next->second; !old.is_unused()) {
      joined.begin = std::min(joined.begin, old.begin);
      joined.end = std::max(joined.end, old.end);
      joined.history.absorb(old.history);
      std::ranges::move(old.shares, std::back_inserter(joined.shares));
    }
    next = regions_.erase(next);
  }
  const std::uintptr_t key = joined.end;
  Region& region = regions_.emplace_hint(next, key, std::move(joined))->second;
  for (const auto& share : region.shares) share->region_ = &region;
  return region;
}

// Only when their number has doubled, so that it costs each region a constant time.
void SharedMemory::forget_unused() {
  constexpr std::size_t few = 64;
  if (regions_.size() < 2 * regions_kept_ + few) return;
  std::erase_if(regions_, [](const auto& entry) { return entry.second.is_unused(); });
  regions_kept_ = regions_.size();
}

}  // namespace safetile::detail
