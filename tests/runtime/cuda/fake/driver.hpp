// A CUDA driver in host memory, for one thread. Its streams run nothing until a wait forces them to, so a missing
// dependence gives a wrong answer every time. It cannot run a cubin: a test says what each launch does.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>
#include <vector>

namespace safetile::testing {

struct FakeLaunch {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  void** parameters;
  std::string function;
};

struct FakeTensorMap {
  void* address;
  std::vector<cuuint64_t> extents;
  std::vector<cuuint64_t> strides;
  std::vector<cuuint32_t> box;
};

struct FakeEdge {
  int from;
  int to;
  bool is_programmatic;

  friend bool operator==(const FakeEdge&, const FakeEdge&) = default;
};

struct FakeDriver {
  static constexpr int multiprocessors = 4;
  static constexpr int blocks_per_multiprocessor = 2;
  static constexpr int resident_clusters = 3;

  /// Reads the parameters, and returns what the kernel does when its stream reaches it.
  std::function<std::function<void()>(const FakeLaunch&)> on_launch;
  /// Once set, every wait returns it.
  CUresult lost = CUDA_SUCCESS;
  CUcontext current = nullptr;
  int events_recorded = 0;
  /// What the next copy returns.
  CUresult next_copy = CUDA_SUCCESS;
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

// For the driver's other files.
CUresult fake_enqueue(CUstream stream, std::function<void()> step);
const std::string& name_of(CUfunction function);

}  // namespace safetile::testing
