#include "runtime/history.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace safetile::detail {
namespace {

/// Past this many leases, the time to search them costs more than an occasional needless wait.
constexpr std::size_t most_leases = 64;

}  // namespace

void History::find_doubts(const Footprint& footprint, Outcome::Inputs& doubts) const {
  for (const Doubt& doubt : doubts_) {
    if (!doubt.outcome->has_succeeded() && doubt.footprint.overlaps(footprint)) doubts.push_back(doubt.outcome);
  }
}

void History::add_lease(const Footprint& footprint, Ticket ticket, bool writes) {
  // A lease can go if all that would wait for it will wait for the new one, which follows it.
  std::erase_if(leases_, [&](const Lease& old) {
    const bool followed = writes || (!old.writes && old.ticket.queue == ticket.queue);
    return has_ended(old) || (followed && footprint.covers(old.footprint));
  });
  leases_.push_back({footprint, ticket, writes});
  if (leases_.size() > most_leases) coarsen();
  const bool is_alone =
      std::ranges::all_of(leases_, [&](const Lease& lease) { return lease.ticket.queue == ticket.queue; });
  only_queue_ = is_alone ? ticket.queue : nullptr;
}

void History::replace_doubts(const Footprint& footprint, const std::shared_ptr<Outcome>& outcome) {
  // An overwrite cures what it covers, and an update's outcome includes it.
  std::erase_if(doubts_,
                [&](const Doubt& old) { return old.outcome->has_succeeded() || footprint.covers(old.footprint); });
  if (outcome) doubts_.push_back({footprint, outcome});
}

void History::absorb(History& other) {
  if (!other.leases_.empty()) only_queue_ = nullptr;
  std::ranges::move(std::exchange(other.leases_, {}), std::back_inserter(leases_));
  std::ranges::move(std::exchange(other.doubts_, {}), std::back_inserter(doubts_));
  writes_ += other.writes_;
}

bool History::has_ended() const {
  return std::ranges::all_of(leases_, [](const Lease& lease) { return has_ended(lease); });
}

// Keeps each queue's last read and last write, as holds on the range around all that it read or wrote.
void History::coarsen() {
  std::vector<Lease> merged;
  for (const Lease& lease : leases_) {
    const auto same = std::ranges::find_if(merged, [&](const Lease& other) {
      return other.ticket.queue == lease.ticket.queue && other.writes == lease.writes;
    });
    if (same == merged.end()) {
      merged.push_back(lease);
    } else {
      same->footprint = same->footprint.range_with(lease.footprint);
      same->ticket.serial = std::max(same->ticket.serial, lease.ticket.serial);
    }
  }
  leases_ = std::move(merged);
}

}  // namespace safetile::detail
