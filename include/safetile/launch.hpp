#pragma once

#include <safetile/detail/bind_argument.hpp>
#include <safetile/kernel.hpp>
#include <safetile/op.hpp>
#include <safetile/partition.hpp>

#include <array>
#include <new>
#include <utility>

namespace safetile {

SAFETILE_LENDING_BEGIN

namespace detail {

template <class Signature, class... Arguments>
auto bind_arguments(SAFETILE_STAYS_LIVE Arguments&&... arguments) {
  constexpr std::size_t count = sizeof...(Arguments);
  static_assert(Signature::count == count, "pass one argument for each Ref, Mut, Atomic and Scalar of the kernel");
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> std::array<LaunchArgument, count> {
    if constexpr (Signature::count == count) {
      return {bind_argument<typename Signature::template At<I>>(std::forward<Arguments>(arguments))...};
    } else {
      return {};
    }
  }(std::make_index_sequence<count>{});
}

}  // namespace detail

/// The operation that runs `kernel` once for each tile of its Muts. Its result is the tensors that were given away:
/// nothing, the one tensor, or a tuple of them in order.
template <class Body, class... Constants, class... Arguments>
Op<detail::LaunchResult<Arguments...>> launch(const Kernel<Body, Constants...>& kernel,
                                              SAFETILE_STAYS_LIVE Arguments&&... arguments) {
  const auto write = [&](void* room) {
    ::new (room) std::array<detail::LaunchArgument, sizeof...(Arguments)>(
        detail::bind_arguments<typename Kernel<Body, Constants...>::Signature>(std::forward<Arguments>(arguments)...));
  };
  return detail::Access::make<Op<detail::LaunchResult<Arguments...>>>(
      detail::make_launch(kernel, detail::argument_writer(sizeof...(Arguments), write)));
}

/// The same for a launch with a window, at or segments among its partitions.
template <class Body, class... Constants, class... Arguments>
  requires(detail::is_placed<std::remove_cvref_t<Arguments>> || ...)
auto launch(const Kernel<Body, Constants...>& kernel, SAFETILE_STAYS_LIVE Arguments&&... arguments) {
  using Result = detail::LaunchResult<decltype(detail::without_positions(std::forward<Arguments>(arguments)))...>;
  const std::array positions{detail::positions_of(arguments)...};
  auto bound = detail::bind_arguments<typename Kernel<Body, Constants...>::Signature>(
      detail::without_positions(std::forward<Arguments>(arguments))...);
  return detail::Access::make<Op<Result>>(detail::make_placed_launch(kernel, bound, positions));
}

SAFETILE_LENDING_END

}  // namespace safetile
