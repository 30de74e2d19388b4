// Tutorial 4: a histogram. Where the data says what to write, programs share an Atomic.
#include <safetile/safetile.hpp>

#include <cstdio>
#include <vector>

namespace st = safetile;
using st::dyn;

const st::Kernel histogram{"histogram", [](st::Atomic<int, dyn> counts, st::Ref<int, dyn> x) {
  const st::Index tile = st::program_id(0);
  // The mask keeps the last tile's padding from counting as zeros.
  st::atomic_add(counts, {st::load_tile<256>(x, {tile})}, 1, st::mask(st::valid_tile<256>(x, {tile})));
}};

std::vector<int> count(const std::vector<int>& values, int bins) {
  const st::Device device = st::Device::best();
  auto counts = st::zeros<int>(device, {bins});
  // With no Mut to infer the grid from, the launch gives it.
  st::launch(histogram, st::atomic(counts), st::from_host(device, values)).grid({(values.size() + 255) / 256}).sync();
  return counts.to_host();
}

int main() {
  std::vector<int> values(1000);
  for (int i = 0; i < 1000; ++i) values[i] = i % 3;

  // With two bins the value 2 is outside. It touches no memory, and the error names the line.
  bool right = false;
  try {
    count(values, 2);
  } catch (const st::KernelError& error) {
    std::printf("failed, as it should: %s\n", error.what());
    right = true;
  }

  right = right && count(values, 3) == std::vector<int>{334, 333, 333};
  std::puts(right ? "ok" : "wrong");
  return right ? 0 : 1;
}
