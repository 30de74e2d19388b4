// Runs generated kernels on several devices, on several threads, and compares each with the reference.
#pragma once

#include <safetile/device.hpp>

#include <cstdint>
#include <vector>

namespace safetile::detail::fuzz {

struct Campaign {
  std::vector<Device> devices;
  std::uint64_t first_seed = 0;
  int count = 0;
  int threads = 1;
  /// False for devices that compile a kernel and do not run it.
  bool compares = true;
};

struct Findings {
  std::vector<std::uint64_t> failing_seeds;
  int launches = 0;
  /// Launches that a target refused for want of shared memory.
  int refusals = 0;
};

/// Prints each failure with its seed, arguments and IR, and at the end what ran where.
Findings run(const Campaign& campaign);

}  // namespace safetile::detail::fuzz
