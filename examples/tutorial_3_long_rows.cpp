// Tutorial 3: centre rows of any length, with loops and a Mut that owns a whole axis.
#include <safetile/safetile.hpp>

#include <cstdio>
#include <numeric>
#include <vector>

namespace st = safetile;
using st::dyn;

// Each program owns one whole row, and changes it in place, 256 elements at a time.
const st::Kernel centre{"centre", [](st::Mut<float, 1, dyn> z) {
  const auto row = z[0];
  const st::Index steps = st::ceil_div(row.extent(0), 256);

  // A tile that is assigned in a loop is carried by it. The default pad, 0, suits a sum.
  st::Tile<float, 256> sums = 0;
  for (auto k : st::range(steps)) sums = sums + st::load_tile<256>(row, {k});
  const auto mean = st::reduce_sum<0>(sums) / st::cast<float>(row.extent(0));

  for (auto k : st::range(steps)) st::store_tile(row, {k}, st::load_tile<256>(row, {k}) - mean);
}};

int main() {
  std::vector<float> values(2002);
  std::iota(values.begin(), values.end(), 0.0F);
  auto z = st::from_host(st::Device::best(), values, {2, 1001});
  st::launch(centre, st::partition(z)).sync();

  values = z.to_host();
  bool right = true;
  for (int i = 0; i < 2002; ++i) right = right && values[i] == static_cast<float>(i % 1001 - 500);
  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
}
