// Whether queued work succeeded, and who has been told if it did not.
#pragma once

#include <safetile/detail/task.hpp>
#include <safetile/errors.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace safetile::detail {

class Failure;

/// For Outcome::collect.
inline constexpr std::string_view poisoned_tensor =
    "this tensor is poisoned until it is overwritten, as work that led to it failed";

/// The error of a launch that found its data bad, and wrote nothing. Its future throws it, and nothing is poisoned.
class Declined final : public KernelError {
 public:
  using KernelError::KernelError;
};

/// The fate of one step. It fails if it raises an error, or if a step whose output it reads has failed.
class Outcome {
 public:
  using Inputs = std::vector<std::shared_ptr<Outcome>>;

  explicit Outcome(Inputs inputs) : inputs_(std::move(inputs)) {}

  /// For the queue, until it calls settle.
  const Inputs& inputs() const { return inputs_; }
  bool has_failed_input() const;
  /// Called once, when the step has ended or is skipped. A failed input explains any error, and takes its place.
  void settle(const std::exception_ptr& error = nullptr);
  /// Tells where the device writes a word below `clean` if the step fails. It must last until settle.
  void watch(const volatile std::uint32_t* flag, std::uint32_t clean) {
    flag_ = flag;
    clean_ = clean;
  }
  /// Runs a host stage whose inputs have ended, unless one of them failed, and keeps what it throws for settle.
  /// It needs no device's mutex and calls no driver, so a driver's callback may use it.
  void run_stage(const std::function<void()>& body) noexcept;
  /// Runs the user's code, in which no device may be used, and keeps what it throws for settle.
  void attempt(const std::function<void()>& body) noexcept;

  bool is_settled() const { return settled_.load(std::memory_order_acquire); }
  bool has_failed() const { return is_settled() && failure_ != nullptr; }
  bool has_succeeded() const { return is_settled() && failure_ == nullptr; }
  /// Throws the failure, if there is one. A KernelError that came from an input starts with `consequence`.
  void collect(std::string_view consequence) const;

  /// Where the step was queued. Guarded by its device's mutex.
  Ticket ticket;

 private:
  bool has_doomed_input();

  Inputs inputs_;
  std::shared_ptr<Failure> failure_;
  std::shared_ptr<Failure> declined_;  // To other steps, this one has succeeded.
  std::exception_ptr raised_;
  const volatile std::uint32_t* flag_ = nullptr;
  std::uint32_t clean_ = 0;
  bool is_cleared_ = false;  // It and its inputs have ended well, though their queues may not know yet.
  bool inherited_ = false;
  std::atomic<bool> settled_{false};
};

/// What a stage throws if it knows that a step on another device has failed, but cannot yet know why.
struct FailedElsewhere {
  Ticket ticket;
  std::shared_ptr<Outcome> outcome;
};

/// Prints each failure that is still unknown to the program. A failure that is destroyed earlier prints itself.
void report_uncollected_failures();

}  // namespace safetile::detail
