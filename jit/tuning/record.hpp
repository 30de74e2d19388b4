#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace safetile::detail::tuning {

/// What one result holds for.
struct Problem {
  std::string key;
  std::string device;   ///< Its model.
  std::string shapes;   ///< Their class.
  std::string configs;  ///< A hash of the list.

  friend bool operator==(const Problem&, const Problem&) = default;
};

/// For each config, the time of one run. Nothing for one that was skipped.
using Microseconds = std::vector<std::optional<double>>;

struct Record {
  std::size_t best = 0;
  Microseconds times{};
};

}  // namespace safetile::detail::tuning
