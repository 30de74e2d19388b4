#pragma once

#include <safetile/kernels/detail/arguments.hpp>
#include <safetile/random.hpp>

#include <cstdint>
#include <string>

namespace safetile {
namespace detail::library {

/// Word `which` of four, for each element.
template <class Words, class Which>
auto pick_word(const Words& words, const Which& which) {
  return where(which < 2, where(which == 0, words[0], words[1]), where(which == 2, words[2], words[3]));
}

/// Compares 31 bits, so that the threshold for dropping everything fits a word.
template <class T, int... S>
Tile<T, S...> drop(const Tile<T, S...>& x, const Tile<std::uint32_t, S...>& bits,
                   const Scalar<std::uint32_t>& threshold, const Scalar<Computed<T>>& scale) {
  return cast<T>(where((bits >> 1) < threshold, 0, cast<Computed<T>>(x) * scale));
}

// Four neighbours share one run of the generator, which would otherwise take longer than the memory does.
template <class T, int Size = 2048>
const Kernel dense_dropout_kernel{"dropout", [](Mut<T, Size> y, Ref<T, dyn> x, Scalar<std::uint64_t> seed,
                                                Scalar<std::uint32_t> threshold, Scalar<Computed<T>> scale) {
  const auto words = random::philox(seed, y.index(0) * (Size / 4) + reshape<Size / 4, 1>(iota<Size / 4>()));
  y.store(drop(x.load_like(y), reshape<Size>(pick_word(words, iota<4>())), threshold, scale));
}};

template <class T, int Rows = 8, int Width = 128>
const Kernel strided_dropout_kernel{"dropout", [](Mut<T, Rows, Width> y, Ref<T, dyn, dyn> x, Scalar<std::uint64_t> seed,
                                                  Scalar<std::uint32_t> threshold, Scalar<Computed<T>> scale) {
  const auto row = y.index(0) * Rows + reshape<Rows, 1>(iota<Rows>());
  const auto position = row * x.extent(1) + y.index(1) * Width + iota<Width>();
  const auto words = random::philox(seed, position >> 2);
  y.store(drop(x.load_like(y), pick_word(words, position & 3), threshold, scale));
}};

}  // namespace detail::library

namespace kernels {

/// y = 0 with the given probability, and else x / (1 - probability). Which elements are dropped depends only on the
/// seed and on their row-major positions, so the same call on a gradient is the backward pass.
template <class Y, class X, class Seed>
Op<> dropout(Y&& y, const X& x, double probability, const Seed& seed) {
  using namespace detail::library;
  using T = ElementIn<X>;
  static_assert(detail::is_float(detail::dtype_of<T>), "dropout needs tensors of floats");
  expect_shape("dropout", "y", y.shape(), x.shape());
  const bool is_probability = probability >= 0 && probability <= 1;
  if (!is_probability) {
    throw Error("st::kernels::dropout: the probability is " + std::to_string(probability) +
                ", and must be from 0 to 1");
  }
  const auto threshold = static_cast<std::uint32_t>(probability * 0x1p31);
  const double scale = probability < 1 ? 1 / (1 - probability) : 0;
  const auto to = writable(y);
  const auto from = readable(x);
  if constexpr (rank_of<X> >= 2) {
    if (!is_row_major(to) || !is_row_major(from)) {
      return launch(strided_dropout_kernel<T>, partition(as_rows(to)), as_rows(from), seed, threshold, scale);
    }
  }
  return launch(dense_dropout_kernel<T>, partition(to.reshape({to.size()})), from.reshape({from.size()}), seed,
                threshold, scale);
}

}  // namespace kernels
}  // namespace safetile
