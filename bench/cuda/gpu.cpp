#include "bench/cuda/gpu.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <stdexcept>

namespace safetile::bench {

Device gpu() { return Device::cuda(0); }

void wait_for_gpu() {
  check_cuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  gpu().sync();
}

void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error(fmt::format("{}: {}", call, cudaGetErrorString(status)));
}

MemoryInUse memory_in_use() {
  std::size_t free = 0;
  std::size_t total = 0;
  check_cuda(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  const struct mallinfo2 heap = mallinfo2();
  return {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd), static_cast<std::int64_t>(total - free)};
}

// Both sides end in the same wait, whichever stream they use.
double time_on_gpu(const Work& work) { return time_queued(work, wait_for_gpu); }

}  // namespace safetile::bench
