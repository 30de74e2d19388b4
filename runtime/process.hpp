// What the runtime keeps for the whole process.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace safetile::detail {

/// The source of st::stats().
struct Counters {
  std::atomic<std::int64_t> compiles{0};
  std::atomic<std::int64_t> launches{0};
  std::atomic<std::int64_t> transfers{0};
};
extern constinit Counters counters;

/// Writes one line to stderr.
void warn(std::string_view what, std::string_view detail) noexcept;

}  // namespace safetile::detail
