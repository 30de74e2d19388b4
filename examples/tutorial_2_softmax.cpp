// Tutorial 2: softmax of each row, with padding, reductions and broadcasting.
#include <safetile/safetile.hpp>

#include <cmath>
#include <cstdio>
#include <limits>
#include <vector>

namespace st = safetile;
using st::dyn;

constexpr float infinity = std::numeric_limits<float>::infinity();

// Each program owns 4 rows of up to 256 columns.
const st::Kernel softmax{"softmax", [](st::Mut<float, 4, 256> z, st::Ref<float, dyn, dyn> x) {
  // These are checked on the host at each launch, and cost the kernel nothing.
  st::require(x.extent(1) <= 256, "a row must fit one tile");
  st::require(x.extent(0) == z.extent(0) && x.extent(1) == z.extent(1), "the shapes must agree");

  // The padding never wins the maximum, and exp turns it into 0 for the sum.
  const st::Tile<float, 4, 256> values = x.load_like(z, st::pad(-infinity));
  // A reduced axis stays, with extent 1, so the result broadcasts back.
  const st::Tile<float, 4, 1> top = st::reduce_max<1>(values);
  const auto weights = st::exp(values - top);
  z.store(weights / st::reduce_sum<1>(weights));
}};

int main() {
  const st::Device device = st::Device::best();
  const auto x = st::from_host(device, std::vector<float>{5, 5, 0, std::log(3.0F), -1000, 1000}, {3, 2});
  auto z = st::zeros<float>(device, {3, 2});
  st::launch(softmax, st::partition(z), x).sync();

  const std::vector<float> expected{0.5, 0.5, 0.25, 0.75, 0, 1};
  const std::vector<float> actual = z.to_host();
  bool right = true;
  for (std::size_t i = 0; i < expected.size(); ++i) right = right && std::abs(actual[i] - expected[i]) < 1e-6F;
  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
}
