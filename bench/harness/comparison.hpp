// Every benchmark is a comparison: safetile and a peer do the same work in turns, after their results were checked.
#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace benchmark {
class State;
}

namespace safetile::bench {

/// Does, or queues, the work once.
using Work = std::function<void()>;
/// Measures the seconds that `Work` takes.
using Timer = std::function<double(const Work&)>;

/// How much one run does, in the unit that its speed is shown in.
struct Amount {
  double count = 0;  ///< With none, the seconds are shown.
  const char* unit = "s";
};
inline Amount bytes(double count) { return {count / 1e9, "GB/s"}; }
inline Amount flops(double count) { return {count / 1e12, "TFLOP/s"}; }

/// One line of the closing table.
struct Result {
  std::string name;
  std::optional<double> goal;  ///< The least ratio of speeds that meets it.
  std::string peer{};
  Amount amount{};
  double our_seconds = 0;
  double peer_seconds = 0;
  std::string failure{};

  double ratio() const { return peer_seconds / our_seconds; }
  double shown(double seconds) const { return amount.count > 0 ? amount.count / seconds : seconds; }
};

struct Race {
  std::string peer_name;
  Amount amount;
  Work ours;
  Work peer;
  Timer timer;
};

/// What a benchmark's body is given. It calls `check`, and then `race`.
class Comparison {
 public:
  Comparison(benchmark::State& state, Result& result) : state_(state), result_(result) {}

  /// Throws unless the relative error is within the tolerance. NaN never is.
  void check(double error, double tolerance);
  /// Times both sides once in each round, and keeps their medians.
  void race(const Race& race);
  /// The same, where the peer is a fixed number of seconds.
  void race_against(double seconds, const Work& ours);

 private:
  void run_rounds(const std::function<double()>& time_ours, const std::function<double()>& time_peer);

  benchmark::State& state_;
  Result& result_;
  bool is_checked_ = false;
};

struct Benchmark {
  std::string name;
  /// Without one, the figure is for information.
  std::optional<double> goal{};
  /// The device that it needs, if any. It is left out where asking for that throws.
  std::function<void()> needs{};
  int rounds = 21;
  std::function<void(Comparison&)> body;
};

/// Registers a benchmark. Call it from the initialiser of a global.
bool add(Benchmark benchmark);

/// Times work that has ended when it returns.
double time_on_host(const Work& work);
/// Times queued work: the mean of ten launches that run back to back. `wait` returns once all of them have ended.
double time_queued(const Work& work, const Work& wait);

/// The norm of actual - expected, over the norm of expected.
template <class T>
double relative_error(const std::vector<T>& actual, const std::vector<T>& expected) {
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    norm += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / norm);
}

/// Runs the benchmarks that Google Benchmark's flags select, prints the table, and returns the exit status.
int run_all(int argc, char** argv);

}  // namespace safetile::bench
