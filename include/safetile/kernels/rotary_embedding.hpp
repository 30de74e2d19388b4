#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <cstdint>

namespace safetile {
namespace detail::library {

// The two members of each pair come as two views, so that one kernel serves both ways of pairing.
template <class T, class Table, int Tokens = 4, int Heads = 4, int Pairs = 64>
const Kernel rotary_embedding_kernel{
    "rotary_embedding", [](Mut<T, 1, Tokens, Heads, Pairs> first_y, Mut<T, 1, Tokens, Heads, Pairs> second_y,
                           Ref<T, dyn, dyn, dyn, dyn> first_x, Ref<T, dyn, dyn, dyn, dyn> second_x,
                           Ref<Table, dyn, dyn> cosines, Ref<Table, dyn, dyn> sines) {
  using C = Computed<T>;
  const auto for_all_heads = [&](const Ref<Table, dyn, dyn>& table) {
    const auto entries = load_tile<Tokens, Pairs>(table, {first_y.index(1), first_y.index(3)});
    return reshape<1, Tokens, 1, Pairs>(cast<C>(entries));
  };
  const auto cosine = for_all_heads(cosines);
  const auto sine = for_all_heads(sines);
  const auto first = cast<C>(first_x.load_like(first_y));
  const auto second = cast<C>(second_x.load_like(second_y));
  first_y.store(cast<T>(first * cosine - second * sine));
  second_y.store(cast<T>(second * cosine + first * sine));
}};

}  // namespace detail::library

namespace kernels {

/// Which of the 2n features of a head turn together: i and i + n, or 2i and 2i + 1.
enum class Pairing : std::uint8_t { halves, interleaved };

/// Turns each pair of features of x, which is [batch, tokens, heads, 2n] or [tokens, heads, 2n], by its token's angle.
/// The tables are [tokens, n].
template <class Y, class X, class Cosines, class Sines>
Op<> rotary_embedding(Y&& y, const X& x, const Cosines& cosines, const Sines& sines,
                      Pairing pairing = Pairing::halves) {
  using namespace detail::library;
  constexpr int rank = rank_of<X>;
  static_assert(rank == 3 || rank == 4, "pass x as [batch, tokens, heads, features] or [tokens, heads, features]");
  static_assert(detail::is_float(detail::dtype_of<ElementIn<X>>), "rotary_embedding needs tensors of floats");
  const std::int64_t tokens = x.extent(rank - 3);
  const std::int64_t pairs = x.extent(rank - 1) / 2;
  if (x.extent(rank - 1) % 2 != 0) {
    throw ShapeError("st::kernels::rotary_embedding: x has shape " + shape_text(x.shape()) +
                     ", and its last extent must be even");
  }
  expect_shape("rotary_embedding", "y", y.shape(), x.shape());
  expect_shape("rotary_embedding", "cosines", cosines.shape(), {tokens, pairs});
  expect_shape("rotary_embedding", "sines", sines.shape(), {tokens, pairs});
  const auto member = [&](const auto& whole, std::int64_t which) {
    const auto batched = whole.reshape({rank == 4 ? x.extent(0) : 1, tokens, x.extent(rank - 2), 2 * pairs});
    if (pairing == Pairing::interleaved && pairs > 0) return batched.slice(3, which, 2 * pairs, 2);
    return batched.slice(3, which * pairs, (which + 1) * pairs);
  };
  return launch(rotary_embedding_kernel<ElementIn<X>, ElementIn<Cosines>>, partition(member(writable(y), 0)),
                partition(member(writable(y), 1)), member(readable(x), 0), member(readable(x), 1), cosines, sines);
}

}  // namespace kernels
}  // namespace safetile
