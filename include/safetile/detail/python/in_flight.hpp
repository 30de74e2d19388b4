// A call on a GPU returns before its kernels have run, so a failed check is raised by a later one.
#pragma once

#include <safetile/detail/foreign.hpp>
#include <safetile/detail/python/errors.hpp>

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

namespace safetile::detail::python {

/// Guarded by the interpreter's lock.
class InFlight {
 public:
  static InFlight& get() {
    static auto* const only = new InFlight;  // What is never collected is printed at exit.
    return *only;
  }

  /// Notes work that has just been queued, and now and then raises the failure of any that has ended.
  void add(Pending work, const Device& device) {
    const Pending& last = work.steps.empty() ? work : work.steps.back();
    // Captured work counts no step, nor does an empty one. Asking about other work could break the capture.
    if (last.ticket.serial == 0) {
      if (std::ranges::count(captured_on_, device) == 0) captured_on_.push_back(device);
      return;
    }
    const auto may_fail = [](const Pending& step) { return step.outcome != nullptr; };
    if (may_fail(work) || std::ranges::any_of(work.steps, may_fail)) work_.push_back(std::move(work));
    if (work_.empty() && captured_on_.empty()) return;
    const Clock::time_point now = Clock::now();
    if (now - last_look_ < std::chrono::milliseconds(1)) return;
    last_look_ = now;
    collect(false);
  }

  void collect(bool waits) {
    try {
      while (!work_.empty() && (waits || work_.front().is_ready())) {
        Pending oldest = std::move(work_.front());
        work_.pop_front();
        std::optional<nb::gil_scoped_release> others_may_run;
        if (waits) others_may_run.emplace();
        oldest.collect();
      }
      for (const Device& device : captured_on_) collect_captured_faults(device);
    } catch (const Error& error) {
      raise(error, "an earlier launch failed: ");
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::deque<Pending> work_;
  std::vector<Device> captured_on_;
  Clock::time_point last_look_;
};

}  // namespace safetile::detail::python
