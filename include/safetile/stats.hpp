#pragma once

#include <cstdint>

namespace safetile {

/// Counts since the process started, over all devices and threads.
struct Stats {
  std::int64_t compiles = 0;   ///< Kernels compiled, each specialisation counting once.
  std::int64_t launches = 0;   ///< Kernels queued.
  std::int64_t transfers = 0;  ///< Copies between the host and a tensor.
};

Stats stats();

}  // namespace safetile
