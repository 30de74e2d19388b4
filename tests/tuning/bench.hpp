// A device on which time passes only as a test says.
#pragma once

#include <atomic>
#include <string>

#include "jit/targets.hpp"
#include "jit/tuning/trials.hpp"
#include "tests/cache/scratch.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {

/// Its own file of results, and nothing in memory.
struct FreshResults {
  FreshResults() {
    forget();
    allow_tuning_trials(true);
  }
  /// As a new process would have.
  void forget() const { set_tuning_file(file); }

  Scratch scratch;
  fs::path file = scratch.path / "tuning.json";
};

/// Takes `cost` milliseconds on the bench's device, and writes that number.
inline const Kernel spend{"spend", [](Mut<int, 4> z, Scalar<int> cost) { z.store(cost); }};

class Bench : public FreshResults {
 public:
  Bench() {
    detail::tuning::set_clock([] { return static_cast<double>(microseconds); });
  }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() { detail::tuning::set_clock(nullptr); }

  static inline std::atomic<std::int64_t> microseconds = 0;
  /// The third launch of `spend` with this cost takes a second more.
  static inline std::atomic<int> disturbed_cost = 0;

  static Device make_device(const std::string& name) {
    return detail::make_host_device(name, [](const auto& traced, const auto& facts) -> detail::HostCode {
      if (facts.options.stages == 13) throw CompileError("13 stages do not fit");
      return [run = detail::compile_for_reference(traced, facts),
              is_timed = traced.name == "spend"](const auto& invocation) {
        if (is_timed)
          microseconds +=
              1000 * (static_cast<int>(invocation.arguments[1].scalar) + delay(invocation.arguments[1].scalar));
        return run(invocation);
      };
    });
  }
  static const Device& device() {
    static const Device device = make_device("bench");
    return device;
  }

  /// How many launches `work` makes.
  template <class Work>
  static std::int64_t launches_of(const Work& work) {
    const std::int64_t before = stats().launches;
    work();
    return stats().launches - before;
  }

  /// The cost that was chosen.
  int pick_from(const Ints& costs, const std::string& key = "spend") {
    tune(key, costs, [&](int cost) { return launch(spend, partition(z), cost); }).sync();
    return z.to_host().front();
  }
  bool runs_trials(const Ints& costs, const std::string& key = "spend") {
    return launches_of([&] { pick_from(costs, key); }) > 1;
  }

  Tensor<int, 1> z = zeros<int>(device(), {4});

 private:
  static int delay(detail::Bits cost) {
    return static_cast<int>(cost) == disturbed_cost && ++disturbed_runs_ == 3 ? 1000 : 0;
  }

  static inline std::atomic<int> disturbed_runs_ = 0;
};

}  // namespace safetile::testing
