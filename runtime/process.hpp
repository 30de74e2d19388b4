// What the runtime keeps for the whole process.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

namespace safetile::detail {

/// The source of st::stats().
struct Counters {
  std::atomic<std::int64_t> compiles{0};
  /// Only those in no queue: each device counts its own.
  std::atomic<std::int64_t> launches{0};
  std::atomic<std::int64_t> transfers{0};
};
extern constinit Counters counters;

/// How many forks lie between this process and the first that opened a device.
extern constinit unsigned fork_generation;

/// Marks this thread as running a host stage for a queue.
class HostStageScope {
 public:
  HostStageScope();
  HostStageScope(const HostStageScope&) = delete;
  HostStageScope& operator=(const HostStageScope&) = delete;
  ~HostStageScope();

  /// In a shared library a thread_local costs a call, which is spared while no thread has a scope.
  static bool is_open() { return in_process.load(std::memory_order_relaxed) != 0 && is_open_on_this_thread(); }

 private:
  static bool is_open_on_this_thread();

  static constinit std::atomic<int> in_process;
};

/// Writes one line to stderr.
void warn(std::string_view what, std::string_view detail) noexcept;

}  // namespace safetile::detail
