// Kernels that only move memory, against hand-vectorised CUDA.
#include <algorithm>

#include "bench/cuda/data.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

constexpr std::int64_t count = 1 << 28;

// The peer runs with whichever block size suits it best on this GPU.
Work at_best_block_size(const std::function<void(int)>& peer) {
  std::vector<std::pair<double, int>> trials;
  for (const int size : {128, 256, 512, 1024}) trials.emplace_back(time_on_gpu([&] { peer(size); }), size);
  return [peer, size = std::ranges::min(trials).second] { peer(size); };
}

template <int Size>
void compare_add(Comparison& comparison) {
  constexpr unsigned vectors = count / 4;
  const PeerKernel peer("add_f32");
  const auto x = normal<float>(1, count);
  const auto y = normal<float>(2, count);
  auto z = poisoned<float>(count);
  const auto expected = poisoned<float>(count);
  const auto ours = [&] { return launch(kernels::add<float, Size>, partition(z), x, y); };
  ours().sync();
  peer.launch(vectors, 256, address(expected), address(x), address(y), vectors);
  comparison.check(relative_error(z, expected), 0);
  comparison.race(
      {"CUDA C++", bytes(3.0 * sizeof(float) * count), [&] { ours().async(); },
       at_best_block_size([&](int size) { peer.launch(vectors, size, address(z), address(x), address(y), vectors); }),
       time_on_gpu});
}

template <int Size>
void compare_axpy(Comparison& comparison) {
  constexpr unsigned vectors = count / 8;
  const bf16 a = 0.375;
  const unsigned a_twice = a.bits() * 0x10001U;
  const PeerKernel peer("axpy_bf16");
  const auto x = normal<bf16>(1, count);
  auto y = normal<bf16>(2, count);
  const auto expected = normal<bf16>(2, count);
  const auto ours = [&] { return launch(kernels::axpy<bf16, Size>, partition(y), x, a); };
  ours().sync();
  peer.launch(vectors, 256, address(expected), address(x), a_twice, vectors);
  comparison.check(relative_error(y, expected), 4e-3);  // The peer rounds once, and the kernel twice.
  comparison.race(
      {"CUDA C++", bytes(3.0 * sizeof(bf16) * count), [&] { ours().async(); },
       at_best_block_size([&](int size) { peer.launch(vectors, size, address(y), address(x), a_twice, vectors); }),
       time_on_gpu});
}

const bool registered = add({.name = "cuda/add/f32", .goal = 0.99, .needs = gpu, .body = compare_add<1024>}) &&
                        add({.name = "cuda/add/f32/tile_4096", .needs = gpu, .body = compare_add<4096>}) &&
                        add({.name = "cuda/axpy/bf16", .goal = 0.99, .needs = gpu, .body = compare_axpy<1024>}) &&
                        add({.name = "cuda/axpy/bf16/tile_4096", .needs = gpu, .body = compare_axpy<4096>});

}  // namespace
}  // namespace safetile::bench
