// Finds a launch that fills a GPU. It is too large to emulate, so only the corners of its grid are.
#pragma once

#include <cstdint>
#include <vector>

#include "translate/verify/search.hpp"

namespace safetile::detail::port {

struct BenchLaunch {
  Input input;
  std::vector<std::int64_t> bytes;  ///< Of each buffer.
  std::int64_t dynamic_bytes = 0;
};

/// Starts from small inputs that are valid, and gives them the sizes in the options, or else scales one of them.
/// Throws CannotVerify.
BenchLaunch find_bench_launch(Machine&, const std::vector<Candidate>&, const VerifyOptions&,
                              const RunOptions& for_small);

}  // namespace safetile::detail::port
