// The GPU that benchmarks run on. Peers use CUDA's default stream, which is not ordered with safetile's streams.
#pragma once

#include <cuda_runtime_api.h>
#include <safetile/device.hpp>

#include "bench/harness/comparison.hpp"

namespace safetile::bench {

/// Throws DeviceError if there is none.
Device gpu();
/// Waits for the work of both sides.
void wait_for_gpu();

/// Throws if a call of the CUDA runtime failed.
void check_cuda(cudaError_t status, const char* call);

/// Times queued work: the mean of ten launches that run back to back.
double time_on_gpu(const Work& work);

}  // namespace safetile::bench
