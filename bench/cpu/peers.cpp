#include "bench/cpu/peers.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>

namespace safetile::bench {
namespace {

void add(float* __restrict z, const float* __restrict x, const float* __restrict y, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) z[i] = x[i] + y[i];
}

}  // namespace

void threaded_add(float* z, const float* x, const float* y, std::int64_t count) {
  using Range = tbb::blocked_range<std::int64_t>;
  tbb::parallel_for(Range(0, count), [&](const Range& part) {
    add(z + part.begin(), x + part.begin(), y + part.begin(), part.end() - part.begin());
  }, tbb::static_partitioner());
}

}  // namespace safetile::bench
