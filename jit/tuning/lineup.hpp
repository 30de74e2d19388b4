#pragma once

#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "runtime/task.hpp"

namespace safetile::detail::tuning {

/// The operations made from the configs, and why any of them cannot run.
class Lineup {
 public:
  struct Entry {
    std::unique_ptr<Task> task;  ///< Never prepared here. Null if it has not been made, or could not be.
    std::exception_ptr refusal;
    std::string config;
  };

  explicit Lineup(std::size_t count) : entries(count) {}

  /// Whether it passes the checks of a run, for which it is compiled.
  bool accepts(std::size_t index, Location where);
  /// Compiles them all in parallel. Returns a prepared copy of each, or null if it is refused.
  std::vector<std::unique_ptr<Task>> prepare_copies(Location where);
  /// Throws an error that gives each refusal, and has their type if they agree on one.
  [[noreturn]] void refuse_all(const std::string& key) const;

  std::vector<Entry> entries;
};

}  // namespace safetile::detail::tuning
