// The one way in which work that touches tensors enters a queue.
#pragma once

#include <safetile/detail/task.hpp>

#include <safetile/errors.hpp>

#include <exception>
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
Pending record_step(Queue& queue, std::span<const Claim> claims, std::shared_ptr<Outcome> outcome);
/// Notes a step that could not be queued, so that it poisons what it would have written.
Pending record_failure(Queue& queue, std::span<const Claim> claims, const std::exception_ptr& error);

/// Calls `enqueue(outcome)` so that results are those of running all steps in the order of their submission.
/// A step whose input is known to be poisoned is skipped, and one that the device turns away fails.
template <class Enqueue>
Pending submit(Queue& queue, std::span<const Claim> claims, bool may_fail, const Enqueue& enqueue) {
  std::unique_lock lock(queue.backend().mutex());
  std::shared_ptr<Outcome> outcome = order_step(queue, claims, may_fail);
  try {
    if (outcome && outcome->has_failed_input()) {
      outcome->settle();
    } else {
      enqueue(outcome);
    }
  } catch (const DeviceError&) {
    return record_failure(queue, claims, std::current_exception());
  }
  Pending pending = record_step(queue, claims, std::move(outcome));
  lock.unlock();
  queue.hold_back(pending.ticket.serial);
  return pending;
}

/// Blocks this thread until the steps that conflict with a claim have finished.
void wait_for_conflicts(const Claim& claim);

}  // namespace safetile::detail
