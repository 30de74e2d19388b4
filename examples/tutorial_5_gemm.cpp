// Tutorial 5: a matrix product with a fused bias and ReLU.
#include <safetile/safetile.hpp>

#include <cstdio>
#include <vector>

namespace st = safetile;
using st::dyn;

// A variable template gives one kernel for each type and tile size.
template <class T, int BM, int BN, int BK>
const st::Kernel linear{"linear", [](st::Mut<T, BM, BN> c, st::Ref<T, dyn, dyn> a, st::Ref<T, dyn, dyn> b,
                                     st::Ref<float, dyn> bias) {
  st::require(a.extent(1) == b.extent(0), "inner extents must agree");

  // The compiler pipelines these loads, and runs mma on the tensor cores. A ragged K is padded with zeros.
  st::Tile<float, BM, BN> sum = 0;
  for (auto k : st::range(st::ceil_div(a.extent(1), BK))) {
    sum = st::mma(st::load_tile<BM, BK>(a, {c.index(0), k}), st::load_tile<BK, BN>(b, {k, c.index(1)}), sum);
  }

  // The epilogue is ordinary code. The bias broadcasts over the rows.
  c.store(st::cast<T>(st::max(sum + st::load_tile<BN>(bias, {c.index(1)}), 0)));
}};

int main() {
  const st::Device device = st::Device::best();
  const auto x = st::full<st::bf16>(device, {200, 72}, 1);
  const auto weights = st::full<st::bf16>(device, {136, 72}, 2);
  const auto bias = st::full<float>(device, {136}, -44);
  auto y = st::zeros<st::bf16>(device, {200, 136});

  // transpose() is a view, and copies nothing. Options change the schedule, and not what is computed.
  st::launch(linear<st::bf16, 128, 128, 64>, st::partition(y), x, weights.transpose(), bias).with({.stages = 3}).sync();

  bool right = true;
  for (const st::bf16 value : y.to_host()) right = right && static_cast<float>(value) == 100;
  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
}
