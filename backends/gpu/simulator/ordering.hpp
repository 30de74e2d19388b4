// The race detector: vector clocks, and a history of the accesses to each 16 bytes of memory.
//
// Asynchronous work moves its data at once, but its accesses stay unordered with everything until the wait that covers
// them. Whatever could tell the difference is reported as a race, so the work in effect lands as late as it may.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "backends/gpu/simulator/lanes.hpp"
#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu::simulator {

/// A warp's time starts at 1, and advances whenever it synchronises. An mbarrier's time is its count of phases.
using Time = std::uint32_t;
inline constexpr Time never = std::numeric_limits<Time>::max();

/// For each *agent* (the threads of a cluster, then its mbarriers), the last time that is known to be past.
class Clock {
 public:
  Time operator[](int agent) const { return agent < std::ssize(times_) ? times_[agent] : 0; }
  void advance(int agent, Time time);
  void join(const Clock& other);
  /// Keeps what both know.
  void meet(const Clock& other);

 private:
  std::vector<Time> times_;
};

/// Threads that leave a barrier together share one clock.
using SharedClock = std::shared_ptr<const Clock>;

/// Names a group of asynchronous operations, which one wait completes.
using Ticket = std::uint32_t;

struct Access {
  enum class Kind : std::uint8_t { read, constant_read, atomic_read, write, atomic_write };
  /// What a later access must know of, to be ordered after this one.
  enum class End : std::uint8_t {
    at_once,      ///< `time` of each of the lanes.
    thread_wait,  ///< The one lane's wait for ticket `time`.
    warp_wait,    ///< Any lane's wait for ticket `time`.
    in_order,     ///< The same, but the warp's own accesses of this kind keep their order.
    phase,        ///< `time` of the mbarrier that is the `agent`.
  };

  const Instruction* instruction = nullptr;
  LaneMask lanes = 0;
  Time time = 0;
  std::uint32_t cluster = 0;
  std::uint16_t agent = 0;  ///< Of lane 0.
  std::uint16_t bytes = 0;  ///< One bit for each byte of the line.
  Kind kind = Kind::read;
  End end = End::at_once;

  bool writes() const { return kind >= Kind::write; }
  bool atomic() const { return kind == Kind::atomic_read || kind == Kind::atomic_write; }
};

inline constexpr int line_bytes = 16;
/// The accesses to one line that a later one could still race with.
using History = std::vector<Access>;

/// The bits of Access::bytes for a range within one line.
constexpr std::uint16_t byte_mask(std::uint64_t address, int size) {
  return static_cast<std::uint16_t>(((1U << size) - 1) << address % line_bytes);
}

/// An access that is being made, with what its maker knows.
struct Accessor {
  Access access;
  const Clock* clock = nullptr;
  int thread = -1;           ///< The one thread that makes it, whose own past is ordered before it.
  bool needs_fence = false;  ///< It reads shared memory through the asynchronous proxy.
};

/// Decides what happens before what, in one cluster at a time. Nothing orders two clusters.
class Ordering {
 public:
  explicit Ordering(const Program& program) : program_(&program) {}

  void start_cluster(std::uint32_t cluster);
  std::uint32_t cluster() const { return cluster_; }

  Ticket new_ticket();
  void complete(Ticket ticket, Time time) { completions_[ticket] = time; }
  void add_proxy_fence(int first_thread, LaneMask lanes, Time time);

  /// Fails if the access races with the history. `place` is a shared-memory offset, or a global address.
  void check(const History& history, const Accessor& accessor, std::uint64_t place, bool shared) const;
  /// Adds an access that passed `check`, and forgets those that it makes redundant.
  void record(History& history, const Access& access) const;
  /// "thread 3 of block 1".
  std::string describe_thread(int agent, std::uint32_t cluster) const;

 private:
  struct Fence {
    Time time;
    LaneMask lanes;
  };

  LaneMask unordered_lanes(const Access& earlier, const Accessor& later) const;
  LaneMask unfenced_lanes(const Access& write, const Accessor& reader) const;
  std::string describe_access(const Access& access, LaneMask lanes) const;

  const Program* program_;
  std::uint32_t cluster_ = 0;
  std::vector<Time> completions_;
  std::vector<std::vector<Fence>> fences_;  ///< Of each warp, in order.
};

/// The groups of asynchronous operations that one thread or warp has started and not yet waited for.
class GroupQueue {
 public:
  /// The ticket of the open group.
  Ticket add(Ordering& ordering, const Instruction& instruction);
  void commit();
  /// Completes all but the newest `pending` committed groups.
  void wait(Ordering& ordering, int pending, Time now);
  bool is_pending(Ticket ticket) const;
  /// An operation that no wait has covered, if there is one.
  const Instruction* in_flight() const;

 private:
  struct Group {
    Ticket ticket = 0;
    const Instruction* instruction = nullptr;  ///< Null if the group is empty.
  };

  Group open_;
  std::vector<Group> committed_;
};

}  // namespace safetile::detail::gpu::simulator
