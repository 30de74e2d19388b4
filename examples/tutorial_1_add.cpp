// Tutorial 1: add two vectors. A kernel is one program, run once for each tile of its output.
#include <safetile/safetile.hpp>

#include <cstdio>
#include <vector>

namespace st = safetile;
using st::dyn;

// Each program owns 128 elements of `z`, and may read all of `x` and `y`.
const st::Kernel add{"add", [](st::Mut<float, 128> z, st::Ref<float, dyn> x, st::Ref<float, dyn> y) {
  // load_like reads the elements at the coordinates that this program owns.
  z.store(x.load_like(z) + y.load_like(z));
}};

int main() {
  const st::Device device = st::Device::best();
  const auto x = st::full<float>(device, {1000}, 1);
  const auto y = st::full<float>(device, {1000}, 2);
  auto z = st::zeros<float>(device, {1000});

  // 1000 elements make 8 tiles. The last is ragged, and its store drops what lies outside.
  st::launch(add, st::partition(z), x, y).sync();
  bool right = z.to_host() == std::vector<float>(1000, 3);

  // Reading what other programs write would be a race, so this launch is refused before it runs.
  try {
    st::launch(add, st::partition(z), z, y).sync();
    right = false;
  } catch (const st::OwnershipError& error) {
    std::printf("refused, as it should be: %s\n", error.what());
  }

  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
}
