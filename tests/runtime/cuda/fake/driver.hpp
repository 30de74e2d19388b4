// A CUDA driver in host memory, for one thread. Its streams run nothing until a wait forces them to, so a missing
// dependence gives a wrong answer every time. It cannot run a cubin: a test says what each launch does.
#pragma once

#include <cuda.h>

#include <functional>
#include <vector>

namespace safetile::testing {

struct FakeLaunch {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  void** parameters;
};

struct FakeTensorMap {
  void* address;
  std::vector<cuuint64_t> extents;
  std::vector<cuuint64_t> strides;
  std::vector<cuuint32_t> box;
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
  int modules = 0;
  int allocations = 0;
  std::vector<FakeTensorMap> tensor_maps;
};

FakeDriver& fake_driver();

}  // namespace safetile::testing
