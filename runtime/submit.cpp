#include "runtime/submit.hpp"

#include <vector>

namespace safetile::detail {
namespace {

/// Clears a temporary before its first use, unless that leaves no old byte to be seen.
void hide_stale_memory(Queue& queue, const Claim& claim) {
  Storage& storage = *claim.storage;
  History& history = storage.history();
  if (claim.use == Use::overwrite && claim.footprint->covers(history.whole())) return;
  history.order_after_conflicts(queue, history.whole(), Use::overwrite);
  queue.fill(storage.data(), storage.zeros_owed(), 1, 0);
  const auto lost = [] {
    return failed_outcome(
        std::make_exception_ptr(OwnershipError("this temporary was fused away, so nothing was written to it; read it "
                                               "inside st::fuse, or make it with st::zeros")));
  };
  const bool reads_lost = claim.use == Use::read && storage.is_fused_away();
  history.record(history.whole(), Use::overwrite, queue.end(), reads_lost ? lost() : nullptr);
  storage.owe_zeros(0);
}

}  // namespace

std::shared_ptr<Outcome> order_step(Queue& queue, std::span<const Claim> claims, bool may_fail) {
  Outcome::Inputs doubts;
  for (const Claim& claim : claims) {
    if (claim.storage->zeros_owed() != 0) hide_stale_memory(queue, claim);
    const History& history = claim.storage->history();
    history.order_after_conflicts(queue, *claim.footprint, claim.use);
    if (history.has_doubts() && claim.use != Use::overwrite) history.find_doubts(*claim.footprint, doubts);
  }
  return may_fail || !doubts.empty() ? std::make_shared<Outcome>(std::move(doubts)) : nullptr;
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
