// The GPU that benchmarks run on. Peers use CUDA's default stream, which is not ordered with safetile's streams.
#pragma once

#include <cuda_runtime_api.h>
#include <safetile/device.hpp>

#include <cstdint>

#include "bench/harness/comparison.hpp"

namespace safetile::bench {

/// Throws DeviceError if there is none.
Device gpu();
/// Waits for the work of both sides.
void wait_for_gpu();

/// Throws if a call of the CUDA runtime failed.
void check_cuda(cudaError_t status, const char* call);

/// Bytes of the host's heap, and of the GPU's memory.
struct MemoryInUse {
  std::int64_t host;
  std::int64_t device;
};
/// It does not wait for queued work.
MemoryInUse memory_in_use();

/// Times queued work: the mean of ten launches that run back to back.
double time_on_gpu(const Work& work);

}  // namespace safetile::bench
