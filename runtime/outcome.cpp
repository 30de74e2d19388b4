#include "runtime/outcome.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <mutex>
#include <set>
#include <span>
#include <unordered_set>
#include <utility>

#include "runtime/backend.hpp"
#include "runtime/process.hpp"

namespace safetile::detail {

class Failure {
 public:
  explicit Failure(const std::exception_ptr& error) : error_(error) {
    const std::lock_guard lock(uncollected().mutex);
    uncollected().failures.insert(this);
  }
  Failure(const Failure&) = delete;
  Failure& operator=(const Failure&) = delete;
  ~Failure() {
    if (strike_off()) report();
  }

  [[noreturn]] void collect() const {
    strike_off();
    std::rethrow_exception(error_);
  }

  static void report_all() {
    const std::lock_guard lock(uncollected().mutex);
    for (const Failure* failure : std::exchange(uncollected().failures, {})) failure->report();
  }

 private:
  struct Uncollected {
    std::mutex mutex;
    std::set<const Failure*> failures;
  };

  static Uncollected& uncollected() {
    static auto* const list = new Uncollected;  // Global tensors outlive any static.
    return *list;
  }

  bool strike_off() const {
    const std::lock_guard lock(uncollected().mutex);
    return uncollected().failures.erase(this) > 0;
  }

  void report() const noexcept {
    try {
      std::rethrow_exception(error_);
    } catch (const FailedElsewhere&) {  // NOLINT(bugprone-empty-catch): the cause reports itself.
    } catch (const std::exception& error) {
      warn("an error was never collected: ", error.what());
    } catch (...) {
      warn("an error was never collected: ", "it is not a std::exception");
    }
  }

  std::exception_ptr error_;
};

namespace {

/// Lets a host stage look at outcomes that other threads may be settling. Never held across a wait.
constinit std::mutex settling;

/// The KernelError that the program sees in place of a Declined; null for anything else.
std::exception_ptr as_declined(const std::exception_ptr& error) {
  if (!error) return nullptr;
  try {
    std::rethrow_exception(error);
  } catch (const Declined& declined) {
    return std::make_exception_ptr(KernelError(declined.what()));
  } catch (...) {
    return nullptr;
  }
}

}  // namespace

bool Outcome::has_doomed_input() {
  const std::lock_guard lock(settling);
  std::unordered_set<Outcome*> seen;
  std::vector<Outcome*> steps{this};
  for (std::size_t next = 0; next < steps.size(); ++next) {
    const Outcome& step = *steps[next];
    if (step.has_failed() || step.raised_ || (step.flag_ != nullptr && *step.flag_ < step.clean_)) return true;
    for (const auto& input : step.inputs_) {
      if (!input->is_cleared_ && seen.insert(input.get()).second) steps.push_back(input.get());
    }
  }
  for (Outcome* input : std::span(steps).subspan(1)) input->is_cleared_ = true;
  return false;
}

void Outcome::run_stage(const std::function<void()>& body) noexcept {
  attempt([&] {
    if (!has_doomed_input()) body();
  });
}

void Outcome::attempt(const std::function<void()>& body) noexcept {
  const HostStageScope scope;
  try {
    body();
  } catch (...) {
    const std::lock_guard lock(settling);
    raised_ = std::current_exception();
  }
}

bool Outcome::has_failed_input() const { return std::ranges::any_of(inputs_, &Outcome::has_failed); }

void Outcome::settle(const std::exception_ptr& error) {
  Inputs ended;  // Destroyed after the lock, as that may print.
  const std::lock_guard lock(settling);
  if (const auto cause = std::ranges::find_if(inputs_, &Outcome::has_failed); cause != inputs_.end()) {
    failure_ = (*cause)->failure_;
    inherited_ = true;
  } else if (const std::exception_ptr declined = as_declined(error)) {
    declined_ = std::make_shared<Failure>(declined);
  } else if (error || raised_) {
    failure_ = std::make_shared<Failure>(error ? error : raised_);
  }
  ended.swap(inputs_);
  flag_ = nullptr;
  settled_.store(true, std::memory_order_release);
}

void Outcome::collect(std::string_view consequence) const {
  if (is_settled() && declined_) declined_->collect();
  if (!has_failed()) return;
  try {
    failure_->collect();
  } catch (const FailedElsewhere& cause) {
    cause.ticket.queue->wait(cause.ticket.serial);
    cause.outcome->collect(consequence);
    throw DeviceError(fmt::format("{} failed during a copy from it", cause.ticket.queue->backend().name()));
  } catch (const KernelError& cause) {
    if (!inherited_) throw;
    throw KernelError(fmt::format("{}: {}", consequence, cause.what()));
  }
}

void report_uncollected_failures() { Failure::report_all(); }

}  // namespace safetile::detail
