#include "runtime/process.hpp"

#include <safetile/stats.hpp>

#include <cstdio>

namespace safetile {

constinit detail::Counters detail::counters;
constinit unsigned detail::fork_generation = 0;

void detail::warn(std::string_view what, std::string_view detail) noexcept {
  std::fprintf(stderr, "safetile: %.*s%.*s\n", static_cast<int>(what.size()), what.data(),
               static_cast<int>(detail.size()), detail.data());
}

Stats stats() { return {detail::counters.compiles, detail::counters.launches, detail::counters.transfers}; }

}  // namespace safetile
