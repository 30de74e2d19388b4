#include "bench/harness/table.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace safetile::bench {

void print_table(std::span<const Result> results) {
  std::size_t width = 10;
  for (const Result& result : results) width = std::max(width, result.name.size());
  fmt::print("\n{:<{}} {:>7} {:>7} {:<7} {:<10} {:>5} {:>5}\n", "comparison", width, "ours", "peer", "unit", "against",
             "ratio", "goal");
  for (const Result& result : results) {
    fmt::print("{:<{}} ", result.name, width);
    if (!result.failure.empty()) {
      fmt::print("FAILED: {:.120}\n", result.failure.substr(0, result.failure.find('\n')));
      continue;
    }
    fmt::print("{:7.4g} {:7.4g} {:<7} {:<10} {:5.3f}", result.shown(result.our_seconds),
               result.shown(result.peer_seconds), result.amount.unit, result.peer, result.ratio());
    if (result.goal) fmt::print(" {:5.2f} {}", *result.goal, result.ratio() >= *result.goal ? "met" : "missed");
    fmt::print("\n");
  }
}

}  // namespace safetile::bench
