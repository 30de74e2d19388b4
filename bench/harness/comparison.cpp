#include "bench/harness/comparison.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <chrono>
#include <set>
#include <stdexcept>
#include <vector>

#include "bench/harness/table.hpp"

namespace safetile::bench {
namespace {

std::vector<Benchmark>& registered() {
  static std::vector<Benchmark> benchmarks;
  return benchmarks;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Result run(const Benchmark& entry, benchmark::State& state) {
  Result result{entry.name, entry.goal};
  try {
    Comparison comparison(state, result);
    entry.body(comparison);
  } catch (const std::exception& error) {
    result.failure = error.what();
    state.SkipWithError(error.what());
  }
  return result;
}

}  // namespace

void Comparison::check(double error, double tolerance) {
  if (!(error <= tolerance)) {
    throw std::runtime_error(fmt::format("wrong result: relative error {:.2e}, above {:.0e}", error, tolerance));
  }
  state_.counters["error"] = error;
  is_checked_ = true;
}

void Comparison::race(const Race& race) {
  if (!is_checked_) throw std::logic_error("check the result before timing it");
  result_.peer = race.peer_name;
  result_.amount = race.amount;
  run_rounds([&] { return race.timer(race.ours); }, [&] { return race.timer(race.peer); });
}

void Comparison::race_against(double seconds, const Work& ours) {
  result_.peer = "limit";
  run_rounds([&] { return time_on_host(ours); }, [&] { return seconds; });
}

void Comparison::run_rounds(const std::function<double()>& time_ours, const std::function<double()>& time_peer) {
  std::vector<double> ours;
  std::vector<double> peer;
  // A chip that throttles on power changes its clock as it runs, so only neighbouring measurements compare.
  for ([[maybe_unused]] auto round : state_) {
    ours.push_back(time_ours());
    peer.push_back(time_peer());
    state_.SetIterationTime(ours.back());
  }
  result_.our_seconds = median(ours);
  result_.peer_seconds = median(peer);
  state_.counters["ours"] = result_.shown(result_.our_seconds);
  state_.counters["peer"] = result_.shown(result_.peer_seconds);
  state_.counters["ratio"] = result_.ratio();
  if (result_.goal) state_.counters["goal"] = *result_.goal;
  state_.SetLabel(fmt::format("{} against {}", result_.amount.unit, result_.peer));
}

bool add(Benchmark benchmark) {
  registered().push_back(std::move(benchmark));
  return true;
}

double time_on_host(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double time_queued(const Work& work, const Work& wait) {
  const auto time_launches = [&](int launches) {
    wait();
    return time_on_host([&] {
      for (int i = 0; i < launches; ++i) work();
      wait();
    });
  };
  constexpr int launches = 10;
  time_launches(1);  // Brings this side's code and data into the caches.
  // The difference leaves out the delay before the first launch starts, and that after the last one ends.
  const double first = time_launches(1);
  return (time_launches(1 + launches) - first) / launches;
}

int run_all(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  std::vector<Result> results;
  std::set<std::string> reasons_to_leave_out;
  for (const Benchmark& entry : registered()) {
    try {
      if (entry.needs) entry.needs();
    } catch (const DeviceError& missing) {
      reasons_to_leave_out.insert(missing.what());
      continue;
    }
    benchmark::RegisterBenchmark(entry.name.c_str(),
                                 [&](benchmark::State& state) { results.push_back(run(entry, state)); })
        ->Iterations(entry.rounds)
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  print_table(results);
  for (const std::string& reason : reasons_to_leave_out) fmt::print("some benchmarks were left out: {}\n", reason);
  return std::ranges::all_of(results, [](const Result& result) { return result.failure.empty(); }) ? 0 : 1;
}

}  // namespace safetile::bench
