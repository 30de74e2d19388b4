// Common CUDA kernels, written thread by thread as a port would have them.
#pragma once

#include "tests/lanes/suite.hpp"

namespace safetile::testing {

/// Adds four neighbours in each thread, as with float4. A program owns 1024 elements.
inline const Kernel add_fours{"add_fours",
                              [](Mut<float, 1024> z, Ref<float, dyn> x, Ref<float, dyn> y, Scalar<int> fours) {
  const auto thread = cast<int>(iota<256>());
  const auto four = cast<int>(program_id(0)) * 256 + thread;
  const auto active = four < fours;
  std::array<Tile<float, 256>, 4> sums;
  for (int i = 0; i < 4; ++i) sums[i] = gather(x, {4 * four + i}, mask(active));
  for (int i = 0; i < 4; ++i) sums[i] += gather(y, {4 * four + i}, mask(active));
  for (int i = 0; i < 4; ++i) scatter(z, {4 * thread + i}, sums[i], mask(active));
}};

/// Each thread walks a row and a column.
inline const Kernel direct_product{"direct_product", [](Mut<float, 16, 16> c, Ref<float, dyn> a, Ref<float, dyn> b,
                                                        Scalar<int> m, Scalar<int> n, Scalar<int> k) {
  const auto y = reshape<16, 1>(iota<16>());
  const auto x = reshape<1, 16>(iota<16>());
  const auto row = program_id(0) * 16 + y;
  const auto column = program_id(1) * 16 + x;
  const auto active = row < m && column < n;
  Tile<float, 16, 16> sum;
  for (auto i : range(k)) {
    sum += gather<16, 16>(a, {row * k + i}, mask(active)) * gather<16, 16>(b, {i * n + column}, mask(active));
  }
  scatter(c, {y, x}, sum, mask(active));
}};

/// 128 x 128 sums in 256 threads, from shared tiles that are filled four floats at a time.
inline const Kernel blocked_product{
    "blocked_product", [](Mut<float, 128, 128> c, Ref<float, dyn> a, Ref<float, dyn> b, Scalar<int> n, Scalar<int> k) {
  using Lanes = Tile<float, 256>;
  const auto thread = iota<256>();
  const auto row = thread / 16 * 8;
  const auto column = thread % 16 * 8;
  Tile<float, 1024> left;
  Tile<float, 1024> right;
  std::array<Lanes, 64> sums;
  for (auto step : range(0, k, 8)) {
    for (int i = 0; i < 4; ++i) {
      const auto depth = thread % 2 * 4 + i;
      const Lanes loaded = gather(a, {(program_id(0) * 128 + thread / 2) * k + step + depth});
      left = scatter(left, {depth * 128 + thread / 2}, loaded, all);
    }
    for (int i = 0; i < 4; ++i) {
      const Lanes loaded = gather(b, {(step + thread / 32) * n + program_id(1) * 128 + thread % 32 * 4 + i});
      right = scatter(right, {thread * 4 + i}, loaded, all);
    }
    for (auto depth : range(8)) {
      std::array<Lanes, 8> down;
      std::array<Lanes, 8> across;
      for (int i = 0; i < 8; ++i) down[i] = gather(left, {depth * 128 + row + i});
      for (int i = 0; i < 8; ++i) across[i] = gather(right, {depth * 128 + column + i});
      for (int i = 0; i < 64; ++i) sums[i] += down[i / 8] * across[i % 8];
    }
  }
  for (int i = 0; i < 64; ++i) {
    const Lanes old = gather(c, {row + i / 8, column + i % 8});
    scatter(c, {row + i / 8, column + i % 8}, sums[i] + old, all);
  }
}};

/// Sums 256 elements by halving a shared array.
inline const Kernel tree_sum{"tree_sum", [](Mut<float, 1> z, Ref<float, dyn> x, Scalar<int> n) {
  const auto thread = iota<256>();
  const auto index = program_id(0) * 256 + thread;
  Tile<float, 256> partial;
  partial = scatter(partial, {thread}, gather(x, {index}, mask(index < n)), all);
  Scalar<int> half = 128;
  while_([&] { return half > 0; }, [&] {
    const auto active = thread < half;
    const auto sum = gather(partial, {thread}, mask(active)) + gather(partial, {thread + half}, mask(active));
    partial = scatter(partial, {thread}, sum, mask(active));
    half >>= 1;
  });
  scatter(z, {0}, gather(partial, {Index(0)}), all);
}};

/// Through a padded shared array, with 32 x 8 threads.
inline const Kernel padded_transpose{"padded_transpose",
                                     [](Mut<float, 32, 32> z, Ref<float, dyn> source, Scalar<int> width) {
  const auto y = reshape<8, 1>(iota<8>());
  const auto x = reshape<1, 32>(iota<32>());
  Tile<float, 32, 33> staged;
  for (auto i : range(0, 32, 8)) {
    const auto index = (program_id(1) * 32 + y + i) * width + program_id(0) * 32 + x;
    staged = scatter(staged, {y + i, x}, gather(source, {index}), all);
  }
  for (auto i : range(0, 32, 8)) scatter(z, {y + i, x}, gather<8, 32>(staged, {x, y + i}), all);
}};

/// One warp for each row, which it reads and then rewrites in place.
inline const Kernel scale_rows{"scale_rows", [](Mut<float, 4, dyn> z, Scalar<int> width) {
  const auto thread = iota<128>();
  Tile<float, 128> largest;
  for (auto first : range(0, width, 32)) {
    const auto column = first + thread % 32;
    largest = fmax(largest, gather(z, {thread / 32, column}, mask(column < width)));
  }
  for (auto distance : range(5)) largest = fmax(largest, warp::shuffle_down(largest, 16 >> distance));
  largest = warp::shuffle(largest, 0);
  for (auto first : range(0, width, 32)) {
    const auto column = first + thread % 32;
    const auto inside = column < width;
    scatter(z, {thread / 32, column}, gather(z, {thread / 32, column}, mask(inside)) - largest, mask(inside));
  }
}};

}  // namespace safetile::testing
