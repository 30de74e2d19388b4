#pragma once

#include <safetile/op.hpp>
#include <safetile/tensor.hpp>
#include <safetile/view.hpp>

#include <type_traits>
#include <utility>

namespace safetile {

/// The operation that sets every element to `value`. It reads nothing, so it also cures poison.
template <class T, int Rank>
Op<> fill(View<T, Rank> target, std::type_identity_t<T> value) {
  static_assert(!std::is_const_v<T>, "a view of a const tensor cannot be written: take it from a non-const tensor");
  return detail::Access::make<Op<>>(detail::make_fill(std::move(detail::Access::data(target)), detail::bits_of(value)));
}

SAFETILE_LENDING_BEGIN

template <class T, int Rank>
Op<> fill(SAFETILE_STAYS_LIVE Tensor<T, Rank>& target, std::type_identity_t<T> value) {
  return detail::Access::make<Op<>>(detail::make_fill(detail::Access::data(target), detail::bits_of(value)));
}

SAFETILE_LENDING_END

template <class T, int Rank>
Op<> fill(const Tensor<T, Rank>& target, std::type_identity_t<T> value) {
  static_assert(detail::never<T>, "a const or temporary tensor cannot be written: give st::fill a non-const variable");
  return detail::Access::make<Op<>>(detail::make_fill(detail::Access::data(target), detail::bits_of(value)));
}

}  // namespace safetile
