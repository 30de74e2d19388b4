#include "jit/precompile.hpp"

#include <safetile/precompile.hpp>

#include <algorithm>
#include <future>
#include <thread>

#include "runtime/step.hpp"

namespace safetile::detail {

// A step needs one binary at most.
std::vector<MissingBinary> find_missing(Task& work, Location where) {
  std::vector<MissingBinary> all;
  std::vector<Step*> steps;
  work.list_steps(steps);
  for (Step* const step : steps) {
    const std::optional<MissingBinary> missing = first_missing_binary([&] { step->prepare(where); });
    if (missing && std::ranges::find(all, *missing) == all.end()) all.push_back(*missing);
  }
  return all;
}

std::vector<std::exception_ptr> compile_in_parallel(std::span<const MissingBinary> missing) {
  std::vector<std::exception_ptr> failures(missing.size());
  std::atomic<std::size_t> next = 0;
  const auto compile_the_rest = [&] {
    for (std::size_t i = next++; i < missing.size(); i = next++) {
      try {
        missing[i].kernel->executable(*missing[i].backend, missing[i].specialization);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  };

  const std::size_t threads = std::min<std::size_t>(missing.size(), std::thread::hardware_concurrency());
  std::vector<std::future<void>> others;
  // Where no thread can be started, the deferred work finds nothing left to do.
  for (std::size_t i = 1; i < threads; ++i)
    others.push_back(std::async(std::launch::async | std::launch::deferred, compile_the_rest));
  compile_the_rest();
  for (std::future<void>& other : others) other.get();
  return failures;
}

void precompile_task(TaskHandle work) {
  const std::unique_ptr<Task> task(work.release());
  for (const std::exception_ptr& failure : compile_in_parallel(find_missing(*task, {}))) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace safetile::detail
