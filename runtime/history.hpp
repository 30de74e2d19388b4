#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "partition/footprint.hpp"
#include "runtime/outcome.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail {

/// What a step does to some elements.
enum class Use : std::uint8_t {
  read,
  update,     ///< It writes, and may read or keep old values.
  overwrite,  ///< It writes every element, and sees no old value.
};

/// What queued work does to some memory. Guarded by the device's mutex.
class History {
 public:
  /// Calls `visit` with the ticket of each step that a new use must follow.
  template <class Visitor>
  void for_each_conflict(const Footprint& footprint, Use use, const Visitor& visit) const {
    for (const Lease& lease : leases_) {
      if ((lease.writes || use != Use::read) && !has_ended(lease) && lease.footprint.overlaps(footprint)) {
        visit(lease.ticket);
      }
    }
  }
  /// Makes `queue` wait for those steps.
  void order_after_conflicts(Queue& queue, const Footprint& footprint, Use use) const {
    if (is_only_on(queue)) return;
    for_each_conflict(footprint, use, [&](Ticket earlier) { queue.order_after(earlier); });
  }
  bool is_only_on(const Queue& queue) const { return only_queue_ == &queue; }
  bool has_doubts() const { return !doubts_.empty(); }
  /// Adds the outcomes of the steps that wrote these elements, unless they are known to have succeeded.
  void find_doubts(const Footprint& footprint, Outcome::Inputs& doubts) const;
  /// Notes a step that has been ordered after its conflicts. `outcome` is null if it cannot fail.
  void record(const Footprint& footprint, Use use, Ticket ticket, const std::shared_ptr<Outcome>& outcome) {
    if (footprint.is_empty()) return;
    const bool writes = use != Use::read;
    if (!renew_last_lease(footprint, ticket, writes)) add_lease(footprint, ticket, writes);
    if (!writes) return;
    ++writes_;
    if (outcome || has_doubts()) replace_doubts(footprint, outcome);
  }

  /// Takes over all that another knows, and leaves it empty.
  void absorb(History& other);
  /// Whether all its steps are known to have ended.
  bool has_ended() const;
  template <class Predicate>
  void drop_doubts_unless(const Predicate& keeps) {
    if (has_doubts()) std::erase_if(doubts_, [&](const Doubt& doubt) { return !keeps(doubt.footprint); });
  }
  /// How many writes have been recorded.
  std::uint64_t writes() const { return writes_; }

 private:
  /// A step's hold on some elements, until its ticket.
  struct Lease {
    Footprint footprint;
    Ticket ticket;
    bool writes;
  };
  /// Elements that are poisoned if the outcome is a failure.
  struct Doubt {
    Footprint footprint;
    std::shared_ptr<Outcome> outcome;
  };

  static bool has_ended(const Lease& lease) { return lease.ticket.queue->has_finished(lease.ticket.serial); }
  /// Succeeds if the last step did the same to the same bytes, on the same queue.
  bool renew_last_lease(const Footprint& footprint, Ticket ticket, bool writes) {
    if (leases_.empty()) return false;
    Lease& last = leases_.back();
    if (last.ticket.queue != ticket.queue || last.writes != writes || !last.footprint.is_same_as(footprint))
      return false;
    last.ticket.serial = ticket.serial;
    return true;
  }
  void add_lease(const Footprint& footprint, Ticket ticket, bool writes);
  void replace_doubts(const Footprint& footprint, const std::shared_ptr<Outcome>& outcome);
  void coarsen();

  std::uint64_t writes_ = 0;
  std::vector<Lease> leases_;
  const Queue* only_queue_ = nullptr;  // If not null, every lease is on it.
  std::vector<Doubt> doubts_;
};

}  // namespace safetile::detail
