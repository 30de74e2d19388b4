// Lets st::tune choose a tile shape and a number of warps. On a terminal, the first run shows its trials.
#include <safetile/safetile.hpp>

#include <cstdio>
#include <tuple>
#include <vector>

namespace st = safetile;
using st::dyn;

template <int Rows, int Columns>
const st::Kernel add_row_sums{"add_row_sums", [](st::Mut<float, Rows, 1> totals, st::Ref<float, dyn, dyn> x) {
  st::Tile<float, Rows, Columns> sums(0);
  for (auto k : st::range(st::ceil_div(x.extent(1), Columns)))
    sums += st::load_tile<Rows, Columns>(x, {totals.index(0), k});
  totals.store(totals.load() + st::reduce_sum<1>(sums));
}};

template <int Rows, int Columns>
struct Config {
  int warps;
};

int main() {
  const st::Device device = st::Device::best();
  const auto x = st::full<float>(device, {96, 1000}, 1);
  auto totals = st::zeros<float>(device, {96, 1});

  const std::tuple configs{Config<1, 1024>{4}, Config<4, 256>{4}, Config<4, 256>{8}, Config<32, 32>{2}};
  const auto make = [&]<int Rows, int Columns>(Config<Rows, Columns> config) {
    return st::launch(add_row_sums<Rows, Columns>, st::partition(totals), x).with({.warps = config.warps});
  };
  // Trials add to a copy of the totals, so these are three runs and no more.
  for (int run = 0; run < 3; ++run) st::tune("add_row_sums", configs, make).sync();

  const bool right = totals.to_host() == std::vector<float>(96, 3000);
  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
}
