// The one way in which work that touches tensors enters a queue.
#pragma once

#include <safetile/detail/task.hpp>

#include <safetile/errors.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/storage.hpp"

namespace safetile::detail {

/// A step's use of one tensor.
struct Claim {
  Storage* storage;
  const Footprint* footprint;
  Use use;
};

/// Makes `queue` wait for each step that conflicts with the claims. Returns the new step's outcome, if it needs one.
std::shared_ptr<Outcome> order_step(Queue& queue, std::span<const Claim> claims, bool may_fail);
/// For a stream that another library is capturing. The step has no outcome, and does not run now.
Pending submit_to_capture(Queue& queue, std::span<const Claim> claims, const std::function<void()>& enqueue);
/// The outcome of a step that could not be queued, so that it poisons what it would have written.
std::shared_ptr<Outcome> failed_outcome(const std::exception_ptr& error);

/// Whether a step needs no wait, no clearing and no doubt about its inputs, as when one queue does all the work.
inline bool follows_plainly(const Queue& queue, std::span<const Claim> claims) {
  bool is_plain = true;
  for (const Claim& claim : claims) {
    const History& history = claim.storage->history();
    is_plain = is_plain && claim.storage->zeros_owed() == 0 && history.is_only_on(queue) && !history.has_doubts();
  }
  return is_plain;
}

inline Ticket record_step(Queue& queue, std::span<const Claim> claims, const std::shared_ptr<Outcome>& outcome) {
  if (!queue.is_own()) [[unlikely]]
    queue.note_submission();
  const Ticket ticket = queue.end();
  if (outcome) outcome->ticket = ticket;
  for (const Claim& claim : claims) {
    claim.storage->history().record(*claim.footprint, claim.use, ticket, outcome);
    claim.storage->owe_zeros(0);
  }
  return ticket;
}

/// Calls `enqueue(outcome)` so that results are those of running all steps in the order of their submission.
/// A step whose input is known to be poisoned is skipped, and one that the device turns away fails.
template <class Enqueue>
Pending submit(Queue& queue, std::span<const Claim> claims, bool may_fail, const Enqueue& enqueue) {
  if (queue.is_capturing()) [[unlikely]]
    return submit_to_capture(queue, claims, [&] { enqueue(std::shared_ptr<Outcome>()); });
  Pending pending;
  std::shared_ptr<Outcome>& outcome = pending.outcome;
  {
    const std::lock_guard lock(queue.backend().mutex());
    if (may_fail || !follows_plainly(queue, claims)) outcome = order_step(queue, claims, may_fail);
    try {
      if (outcome && outcome->has_failed_input()) {
        outcome->settle();
      } else {
        enqueue(outcome);
      }
    } catch (const DeviceError&) {
      outcome = failed_outcome(std::current_exception());
      pending.ticket = record_step(queue, claims, outcome);
      return pending;
    }
    pending.ticket = record_step(queue, claims, outcome);
  }
  queue.hold_back(pending.ticket.serial);
  return pending;
}

/// Blocks this thread until the steps that conflict with a claim have finished.
void wait_for_conflicts(const Claim& claim);

}  // namespace safetile::detail
