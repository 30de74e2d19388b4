#include "runtime/submit.hpp"

#include <vector>

namespace safetile::detail {
namespace {

/// Whether it is a temporary's first use, and leaves old bytes to be seen.
bool needs_zeros(const Claim& claim) {
  Storage& storage = *claim.storage;
  return storage.zeros_owed() != 0 && (claim.use != Use::overwrite || !claim.footprint->covers(storage.whole()));
}

void hide_stale_memory(Queue& queue, const Claim& claim) {
  Storage& storage = *claim.storage;
  History& history = storage.history();
  history.order_after_conflicts(queue, storage.whole(), Use::overwrite);
  queue.fill(storage.data(), storage.zeros_owed(), 1, 0);
  const auto lost = [] {
    return failed_outcome(
        std::make_exception_ptr(OwnershipError("this temporary was fused away, so nothing was written to it; read it "
                                               "inside st::fuse, or make it with st::zeros")));
  };
  const bool reads_lost = claim.use == Use::read && storage.is_fused_away();
  history.record(storage.whole(), Use::overwrite, queue.end(), reads_lost ? lost() : nullptr);
  storage.owe_zeros(0);
}

}  // namespace

std::shared_ptr<Outcome> order_step(Queue& queue, std::span<const Claim> claims, bool may_fail) {
  Outcome::Inputs doubts;
  for (const Claim& claim : claims) {
    if (needs_zeros(claim)) hide_stale_memory(queue, claim);
    const History& history = claim.storage->history();
    history.order_after_conflicts(queue, *claim.footprint, claim.use);
    if (history.has_doubts() && claim.use != Use::overwrite) history.find_doubts(*claim.footprint, doubts);
  }
  return may_fail || !doubts.empty() ? std::make_shared<Outcome>(std::move(doubts)) : nullptr;
}

// A capture cannot wait for an event from outside it. Borrowed memory is for its owner to order.
Pending submit_to_capture(Queue& queue, std::span<const Claim> claims, const std::function<void()>& enqueue) {
  for (const Claim& claim : claims) {
    if (!claim.storage->is_borrowed()) wait_for_conflicts(claim);
  }
  const std::lock_guard lock(queue.backend().mutex());
  for (const Claim& claim : claims) {
    if (needs_zeros(claim)) queue.fill(claim.storage->data(), claim.storage->zeros_owed(), 1, 0);
    claim.storage->owe_zeros(0);
    claim.storage->note_capture();
  }
  enqueue();
  return {.ticket = queue.end()};
}

std::shared_ptr<Outcome> failed_outcome(const std::exception_ptr& error) {
  auto outcome = std::make_shared<Outcome>(Outcome::Inputs());
  outcome->settle(error);
  return outcome;
}

void wait_for_conflicts(const Claim& claim) {
  std::vector<Ticket> conflicts;
  {
    const std::lock_guard lock(claim.storage->backend().mutex());
    claim.storage->history().for_each_conflict(*claim.footprint, claim.use,
                                               [&](Ticket earlier) { conflicts.push_back(earlier); });
  }
  for (const Ticket conflict : conflicts) conflict.queue->wait(conflict.serial);
}

}  // namespace safetile::detail
