// Makes and compares dense tensors on the GPU, where that takes milliseconds.
#pragma once

#include <safetile/safetile.hpp>

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "bench/cuda/gpu.hpp"
#include "bench/cuda/peer_kernel.hpp"
#include "bench/harness/native.hpp"

namespace safetile::bench {

/// The number of an element type in peers.cu.
template <class T>
  requires std::is_same_v<T, float> || std::is_same_v<T, f16> || std::is_same_v<T, bf16>
constexpr int peer_type = std::is_same_v<T, float> ? 0
                          : std::is_same_v<T, f16> ? 1
                                                   : 2;

/// A tensor of NaN, so that an element that is never written fails the check.
template <class T, class... Extents>
auto poisoned(Extents... extents) {
  auto tensor = full<T>(gpu(), std::array{std::int64_t{extents}...}, NAN);
  wait_for_gpu();
  return tensor;
}

/// A tensor of standard normal values. Equal seeds give equal values.
template <class T, class... Extents>
auto normal(unsigned seed, Extents... extents) {
  auto tensor = poisoned<T>(extents...);
  PeerKernel("fill_normal").launch(tensor.size(), 256, address(tensor), tensor.size(), peer_type<T>, seed);
  wait_for_gpu();
  return tensor;
}

/// The norm of got - expected, over the norm of expected.
template <class T, int Rank>
double relative_error(const Tensor<T, Rank>& got, const Tensor<T, Rank>& expected) {
  const auto sums = zeros<double>(gpu(), {2});
  wait_for_gpu();
  PeerKernel("sum_squares")
      .launch(1 << 17, 256, address(sums), address(got), address(expected), got.size(), peer_type<T>);
  wait_for_gpu();
  const std::vector<double> squares = sums.to_host();
  return std::sqrt(squares[0] / squares[1]);
}

}  // namespace safetile::bench
