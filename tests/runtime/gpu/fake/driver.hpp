// A GPU driver in host memory, for one thread. Its streams run nothing until a wait forces them to, so a missing
// dependence gives a wrong answer every time. It cannot run a binary: a test says what each launch does.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace safetile::testing {

/// CUDA and HIP number these alike.
enum FakeStatus : std::uint16_t {
  ok = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_context = 201,
  not_ready = 600,
  illegal_address = 700,
  not_supported = 801,
};

struct FakeLaunch {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  void** parameters;
  std::string function;
};

struct FakeTensorMap {
  void* address;
  std::vector<std::uint64_t> extents;
  std::vector<std::uint64_t> strides;
  std::vector<std::uint32_t> box;
  std::vector<std::uint32_t> steps;
};

struct FakeEdge {
  int from;
  int to;
  bool is_programmatic;

  friend bool operator==(const FakeEdge&, const FakeEdge&) = default;
};

/// What the driver says of itself and of its GPU. A device reads it when it is opened.
struct FakeMachine {
  bool has_pools = true;

  // Only for HIP.
  bool waits_for_values = true;
  int version = 70'125'424;
  std::string architecture = "gfx942:sramecc+:xnack-";
};

struct FakeDriver {
  static constexpr int multiprocessors = 4;
  static constexpr int blocks_per_multiprocessor = 2;
  static constexpr int resident_clusters = 3;

  FakeMachine machine;
  /// Reads the parameters, and returns what the kernel does when its stream reaches it.
  std::function<std::function<void()>(const FakeLaunch&)> on_launch;
  /// Once set, every wait returns it.
  FakeStatus lost = ok;
  /// The thread's context. To HIP, any but the fake's own is another device.
  void* current = nullptr;
  /// Calls that a real driver would refuse, or that would break a capture.
  int misuses = 0;
  int events_created = 0;
  int events_recorded = 0;
  /// What the next copy returns.
  FakeStatus next_copy = ok;
  std::vector<std::size_t> copies;  ///< The bytes of each.
  int pageable_copies = 0;
  int pinned_blocks = 0;
  int modules = 0;
  int allocations = 0;
  std::vector<FakeTensorMap> tensor_maps;
  int graph_objects = 0;  ///< Graphs and executable graphs that exist.
  int graphs_instantiated = 0;
  int graphs_launched = 0;
  int nodes_updated = 0;
  bool updates_copies = true;
  std::vector<FakeEdge> edges;  ///< Of the graph that was last instantiated.
};

FakeDriver& fake_driver();

/// Another library's stream. Once it is destroyed its steps still run, but each call that names it is a misuse.
class ForeignStream {
 public:
  /// The fake runs only GPU 0, but its streams may claim to be of another.
  explicit ForeignStream(int gpu = 0);

  void* handle() const { return handle_; }
  /// The default stream if `handle` is null.
  static void enqueue(void* handle, std::function<void()> step);
  static void finish(void* handle);
  void destroy() const;
  /// In the global mode. Until it ends, a wait, query or allocation by a thread that is not relaxed is a misuse, as
  /// is any event on this stream.
  void begin_capture() const;
  /// What replays it.
  std::function<void()> end_capture() const;

 private:
  void* handle_ = nullptr;
};

}  // namespace safetile::testing
