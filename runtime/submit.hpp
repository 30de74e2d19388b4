// The one way in which work that touches tensors enters a queue.
#pragma once

#include <safetile/detail/task.hpp>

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

/// Calls `enqueue(outcome)` so that results are those of running all steps in the order of their submission.
/// A step whose input is known to be poisoned is skipped.
template <class Enqueue>
Pending submit(Queue& queue, std::span<const Claim> claims, bool may_fail, const Enqueue& enqueue) {
  const std::lock_guard lock(queue.backend().mutex());
  std::shared_ptr<Outcome> outcome = order_step(queue, claims, may_fail);
  if (outcome && outcome->has_failed_input()) {
    outcome->settle();
  } else {
    enqueue(outcome);
  }
  return record_step(queue, claims, std::move(outcome));
}

/// Blocks this thread until the steps that conflict with a claim have finished.
void wait_for_conflicts(const Claim& claim);

}  // namespace safetile::detail
