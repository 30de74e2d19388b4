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

/// How many forks lie between this process and the first that opened a device.
extern constinit unsigned fork_generation;
/// Whether this thread is running a host stage for a queue.
inline constinit thread_local bool is_in_host_stage = false;

/// Writes one line to stderr.
void warn(std::string_view what, std::string_view detail) noexcept;

}  // namespace safetile::detail
