#include "jit/tuning/trials.hpp"

#include <safetile/errors.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <mutex>
#include <ranges>

#include "jit/tuning/scratch.hpp"
#include "runtime/graph/rebinding.hpp"

namespace safetile::detail::tuning {
namespace {

/// Runs are queued back to back for this long, which hides the host's work and the cost of the wait.
constexpr double sample_microseconds = 2000;
constexpr double most_runs_per_sample = 256;
constexpr int most_rounds = 9;
/// After these, a candidate that is hopeless leaves, and all do if the budget is spent.
constexpr int least_rounds = 3;
constexpr double hopeless_ratio = 1.5;
constexpr double budget_microseconds = 2e6;

constinit std::atomic<Clock> test_clock{nullptr};

double now() {
  if (const Clock clock = test_clock) return clock();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// One candidate, on stand-ins.
class Trial {
 public:
  Trial(std::size_t config, const Task& original, const Scratch& scratch)
      : config_(config),
        original_(&original),
        scratch_(&scratch),
        task_(original.copy(Rebinding([&](const TensorData& view) { return scratch.substitute(view); }))) {
    task_->prepare({});
    task_->list_steps(steps_);
    std::erase_if(steps_, [](const Step* step) { return step->has_side_effects(); });
    // A trial must run now, and stay out of a graph that another library is capturing.
    for (Step* step : steps_) {
      if (step->queue().is_capturing()) step->set_queue(nullptr);
    }
  }

  std::size_t config() const { return config_; }
  bool has_failed() const { return has_failed_; }
  /// It waits for earlier work on the tensors, and fills the caches.
  void warm_up() { has_failed_ = steps_.empty() || !time(1); }

  void take_sample() {
    std::optional<double> each = time(std::max(runs_, 1));
    if (each && runs_ == 0) {
      runs_ = static_cast<int>(std::clamp(sample_microseconds / std::max(*each, 1.0), 1.0, most_runs_per_sample));
      if (runs_ > 1) each = time(runs_);
    }
    // An in-place kernel may fail only because it was fed its own results.
    if (!each && runs_ > 1) each = time(runs_ = 1);
    if (each) samples_.insert(std::ranges::lower_bound(samples_, *each), *each);
    has_failed_ = !each;
  }
  double median() const { return (samples_[(samples_.size() - 1) / 2] + samples_[samples_.size() / 2]) / 2; }

 private:
  /// For one of the runs. Nothing if any failed.
  std::optional<double> time(int runs) {
    scratch_->restore_for(*original_);
    std::vector<Pending> queued;
    queued.reserve(runs * steps_.size());
    std::optional<double> each;
    try {
      const double start = now();
      for (int run = 0; run < runs; ++run) {
        for (Step* step : steps_) queued.push_back(step->enqueue());
      }
      for (const Pending& step : queued | std::views::reverse) step.ticket.queue->wait(step.ticket.serial);
      each = (now() - start) / runs;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it gets no time.
    }
    // Each is collected, as the program is not to hear of a trial's failures.
    for (Pending& step : queued) {
      try {
        step.collect();
      } catch (...) {
        each.reset();
      }
    }
    return each;
  }

  std::size_t config_;
  const Task* original_;
  const Scratch* scratch_;
  std::unique_ptr<Task> task_;
  std::vector<Step*> steps_;
  int runs_ = 0;                 // In a sample; 0 until it is known.
  std::vector<double> samples_;  // Ascending.
  bool has_failed_ = false;
};

}  // namespace

void set_clock(Clock clock) { test_clock = clock; }

Microseconds time_candidates(std::span<const std::unique_ptr<Task>> tasks, Progress& progress) {
  Scratch scratch;
  for (const auto& task : tasks) {
    if (task) scratch.include(*task);
  }
  scratch.allocate();
  std::vector<Trial> trials;
  for (std::size_t config = 0; config < tasks.size(); ++config) {
    if (tasks[config]) trials.emplace_back(config, *tasks[config], scratch).warm_up();
  }
  std::erase_if(trials, std::mem_fn(&Trial::has_failed));

  // Two threads' trials would slow each other.
  static constinit std::mutex timing;
  const std::lock_guard lock(timing);
  Microseconds times(tasks.size());
  const double start = now();
  // They take turns, so that a drift in the device's speed falls on all alike.
  for (int round = 1; round <= most_rounds && !trials.empty(); ++round) {
    progress.show(fmt::format("timing {} configs, round {}", trials.size(), round));
    double best = std::numeric_limits<double>::infinity();
    for (Trial& trial : trials) {
      trial.take_sample();
      times[trial.config()] = trial.has_failed() ? std::nullopt : std::optional(trial.median());
      best = std::min(best, times[trial.config()].value_or(best));
    }
    std::erase_if(trials, std::mem_fn(&Trial::has_failed));
    if (round < least_rounds) continue;
    std::erase_if(trials, [&](const Trial& trial) { return trial.median() > hopeless_ratio * best; });
    if (trials.size() == 1 || now() - start > budget_microseconds) break;
  }
  return times;
}

}  // namespace safetile::detail::tuning
