#include "jit/tuning/lineup.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>

#include "jit/precompile.hpp"
#include "runtime/graph/rebinding.hpp"

namespace safetile::detail::tuning {
namespace {

std::unique_ptr<Task> copy_of(const Task& task) {
  return task.copy(Rebinding([](const TensorData& view) { return view; }));
}

/// Does nothing for one that is refused already.
template <class Work>
void attempt(Lineup::Entry& entry, const Work& work) {
  try {
    if (!entry.refusal) work();
  } catch (const Error&) {
    entry.refusal = std::current_exception();
  }
}

/// Null if it is another kind of error. It lasts as long as `refusal`.
template <class Kind>
const Kind* as(const std::exception_ptr& refusal) {
  try {
    std::rethrow_exception(refusal);
  } catch (const Error& error) {
    return dynamic_cast<const Kind*>(&error);
  }
}

}  // namespace

bool Lineup::accepts(std::size_t index, Location where) {
  Entry& entry = entries[index];
  attempt(entry, [&] { copy_of(*entry.task)->prepare(where); });
  return !entry.refusal;
}

std::vector<std::unique_ptr<Task>> Lineup::prepare_copies(Location where) {
  std::vector<std::unique_ptr<Task>> copies(entries.size());
  std::vector<std::vector<MissingBinary>> needs(entries.size());
  std::vector<MissingBinary> missing;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    attempt(entries[i], [&] {
      copies[i] = copy_of(*entries[i].task);
      needs[i] = find_missing(*copies[i], where);
    });
    for (const MissingBinary& need : needs[i]) {
      if (std::ranges::find(missing, need) == missing.end()) missing.push_back(need);
    }
  }
  const std::vector<std::exception_ptr> failures = compile_in_parallel(missing);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    attempt(entries[i], [&] {
      for (const MissingBinary& need : needs[i]) {
        if (const auto& failure = failures[std::ranges::find(missing, need) - missing.begin()])
          std::rethrow_exception(failure);
      }
      copies[i]->prepare(where);
    });
    if (entries[i].refusal) copies[i].reset();
  }
  return copies;
}

void Lineup::refuse_all(const std::string& key) const {
  std::string message = fmt::format("tune '{}': none of its configs can run", key);
  for (std::size_t i = 0; i < entries.size(); ++i)
    message += fmt::format("\n  config {} ({}): {}", i, entries[i].config, as<Error>(entries[i].refusal)->what());
  const auto throw_if_all_are = [&]<class Kind>() {
    if (std::ranges::all_of(entries, [](const Entry& entry) { return as<Kind>(entry.refusal) != nullptr; }))
      throw Kind(message);
  };
  throw_if_all_are.operator()<ShapeError>();
  throw_if_all_are.operator()<OwnershipError>();
  throw_if_all_are.operator()<DeviceError>();
  throw CompileError(message);
}

}  // namespace safetile::detail::tuning
