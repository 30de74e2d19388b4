#include "bench/cuda/gpu.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace safetile::bench {
namespace {

// Both sides end in the same wait, whichever stream they use.
double time_launches(const Work& work, int launches) {
  wait_for_gpu();
  return time_on_host([&] {
    for (int i = 0; i < launches; ++i) work();
    wait_for_gpu();
  });
}

}  // namespace

Device gpu() { return Device::cuda(0); }

void wait_for_gpu() {
  check_cuda(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  gpu().sync();
}

void check_cuda(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error(fmt::format("{}: {}", call, cudaGetErrorString(status)));
}

double time_on_gpu(const Work& work) {
  constexpr int launches = 10;
  time_launches(work, 1);  // Brings this side's code and data into the caches.
  // The difference leaves out the delay before the first launch starts, and that after the last one ends.
  const double first = time_launches(work, 1);
  return (time_launches(work, 1 + launches) - first) / launches;
}

}  // namespace safetile::bench
