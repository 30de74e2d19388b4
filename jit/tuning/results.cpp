#include "jit/tuning/results.hpp"

#include <fmt/core.h>
#include <safetile/tune.hpp>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "jit/cache/settings.hpp"
#include "jit/tuning/results_file.hpp"
#include "runtime/process.hpp"

namespace safetile {
namespace detail::tuning {
namespace {

struct HashProblem {
  std::size_t operator()(const Problem& problem) const {
    const std::hash<std::string> hash;
    return (hash(problem.key) * 31 + hash(problem.shapes)) * 31 + hash(problem.configs);
  }
};

struct State {
  std::mutex mutex;
  std::unordered_map<Problem, std::shared_ptr<Result>, HashProblem> results;
  std::filesystem::path chosen_file;
  std::optional<bool> are_trials_allowed;
  bool has_warned = false;
};

State& state() {
  static auto* const all = new State;  // A static's destructor may tune.
  return *all;
}

/// Empty if results are not kept.
std::filesystem::path file_path() {
  {
    const std::lock_guard lock(state().mutex);
    if (!state().chosen_file.empty()) return state().chosen_file;
  }
  if (const std::string_view named = cache::variable("SAFETILE_TUNE_FILE"); !named.empty())
    return std::filesystem::absolute(named);
  return cache::is_on("SAFETILE_CACHE") ? cache::folder_path() / "tuning.json" : "";
}

bool are_trials_allowed() {
  const std::lock_guard lock(state().mutex);
  if (state().are_trials_allowed) return *state().are_trials_allowed;
  try {
    return cache::is_on("SAFETILE_TUNE");
  } catch (const std::runtime_error& error) {
    warn("tune runs no trials: ", error.what());
    state().are_trials_allowed = false;
    return false;
  }
}

template <class Use>
void with_file(std::string_view consequence, const Use& use) {
  std::filesystem::path path;
  try {
    path = file_path();
    if (!path.empty()) use(path);
  } catch (const std::runtime_error& error) {
    const std::lock_guard lock(state().mutex);
    if (std::exchange(state().has_warned, true)) return;
    warn(consequence, fmt::format("{}{}: {}", path.empty() ? "" : " in ", path.string(), error.what()));
  }
}

Ranking ranked(Ranking ranking, const Record& record) {
  std::ranges::sort(ranking, {}, [&](std::size_t config) {
    return std::tuple(config != record.best, record.times[config].value_or(std::numeric_limits<double>::infinity()),
                      config);
  });
  return ranking;
}

}  // namespace

Result::Result(Problem problem, std::size_t count) : problem_(std::move(problem)), listed_(count) {
  std::iota(listed_.begin(), listed_.end(), 0);
  if (count == 1) settle(listed_);
}

const Ranking* Result::find() {
  if (const Ranking* const known = known_.load(std::memory_order_acquire)) return known;
  const bool may_measure = are_trials_allowed();
  // Before trials it is worth another look: some other process may have run them.
  if (may_measure || !has_read_file_) {
    with_file("tuning results are neither read nor kept", [&](const std::filesystem::path& path) {
      if (const std::optional<Record> record = read_record(path, problem_, listed_.size()))
        settle(ranked(listed_, *record));
    });
    has_read_file_ = true;
  }
  const Ranking* const known = known_.load(std::memory_order_acquire);
  return known != nullptr || may_measure ? known : &listed_;
}

const Ranking& Result::store(const Record& record, const std::string& choice) {
  with_file("new tuning results are not kept",
            [&](const std::filesystem::path& path) { write_record(path, problem_, record, choice); });
  return settle(ranked(listed_, record));
}

const Ranking& Result::settle(Ranking ranking) {
  std::call_once(settled_, [&] {
    ranking_ = std::move(ranking);
    known_.store(&ranking_, std::memory_order_release);
  });
  return ranking_;
}

std::shared_ptr<Result> result_for(Problem problem, std::size_t count) {
  const std::lock_guard lock(state().mutex);
  const auto [entry, is_new] = state().results.try_emplace(std::move(problem));
  if (is_new) entry->second = std::make_shared<Result>(entry->first, count);
  return entry->second;
}

}  // namespace detail::tuning

void set_tuning_file(const std::string& path) {
  auto& state = detail::tuning::state();
  const std::lock_guard lock(state.mutex);
  state.chosen_file = path.empty() ? "" : std::filesystem::absolute(path);
  state.has_warned = false;
  state.results.clear();
}

void allow_tuning_trials(bool are_allowed) {
  auto& state = detail::tuning::state();
  const std::lock_guard lock(state.mutex);
  state.are_trials_allowed = are_allowed;
}

}  // namespace safetile
