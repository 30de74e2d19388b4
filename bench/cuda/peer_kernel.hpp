#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstdint>

namespace safetile::bench {

/// A kernel of peers.cu.
class PeerKernel {
 public:
  explicit PeerKernel(const char* name);

  /// Queues at least `threads` threads. Each argument must have the size of its parameter.
  template <class... Arguments>
  void launch(std::int64_t threads, int block_size, Arguments... arguments) const {
    launch_on(nullptr, threads, block_size, arguments...);
  }
  template <class... Arguments>
  void launch_on(cudaStream_t stream, std::int64_t threads, int block_size, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> addresses{static_cast<void*>(&arguments)...};
    launch_untyped(stream, threads, block_size, addresses.data());
  }

 private:
  void launch_untyped(cudaStream_t stream, std::int64_t threads, int block_size, void** arguments) const;

  cudaKernel_t kernel_ = nullptr;
};

}  // namespace safetile::bench
