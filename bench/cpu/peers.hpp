// Plain loops, compiled with -O3 -march=native and run on every core.
#pragma once

#include <cstdint>

namespace safetile::bench {

void threaded_add(float* z, const float* x, const float* y, std::int64_t count);

}  // namespace safetile::bench
