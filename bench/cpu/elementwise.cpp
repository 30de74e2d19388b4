#include <algorithm>
#include <cmath>

#include "bench/cpu/peers.hpp"
#include "bench/harness/comparison.hpp"
#include "bench/harness/native.hpp"
#include "bench/harness/random.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

void compare_add(Comparison& comparison) {
  constexpr std::int64_t count = 1 << 26;  // Far more than a cache holds.
  const auto x = from_host(Device::cpu(), random_values<float>(1, count));
  const auto y = from_host(Device::cpu(), random_values<float>(2, count));
  auto z = full<float>(Device::cpu(), {count}, NAN);
  const auto ours = [&] { launch(kernels::add<float, 1024>, partition(z), x, y).sync(); };
  const auto peer = [&] { threaded_add(address(z), address(x), address(y), count); };
  ours();
  const std::vector<float> our_sums = z.to_host();
  std::fill_n(address(z), count, NAN);
  peer();
  comparison.check(our_sums == z.to_host() ? 0 : 1, 0);
  comparison.race({"-O3 loop", bytes(3.0 * sizeof(float) * count), ours, peer, time_on_host});
}

const bool registered = add({.name = "cpu/add/f32", .goal = 0.9, .needs = Device::cpu, .body = compare_add});

}  // namespace
}  // namespace safetile::bench
