// Sequential C++, or a kernel on the CPU, as a step among a device's work.
#pragma once

#include <safetile/detail/bind_argument.hpp>
#include <safetile/detail/host_call.hpp>
#include <safetile/kernel.hpp>
#include <safetile/launch.hpp>
#include <safetile/op.hpp>

#include <array>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail {

/// How the function of a host stage gets an argument of type X. Whatever is not a tensor is copied.
template <class X, ParameterKind Kind = ArgumentTraits<X>::kind>
struct HostParameter {
  static_assert(Kind != ParameterKind::atomic, "a host stage is sequential: pass st::partition(t) to write a tensor");
  static_assert(Kind != ParameterKind::scalar || (std::is_trivially_copyable_v<X> && !std::is_pointer_v<X>),
                "a host stage takes tensors, partitions and plain values: put other data in a tensor");
  using Kept = X;

  static X keep(const X& value) { return value; }
  static LaunchArgument bind(const X& /*value*/) { return {}; }
  static X pass(const X& value, HostArray /*array*/) { return value; }
};

template <class T>
struct SpanParameter {
  struct Kept {};

  static Kept keep(const auto& /*tensor*/) { return {}; }
  static std::span<T> pass(Kept /*nothing*/, HostArray array) { return {static_cast<T*>(array.data), array.size}; }
};

template <class X>
struct HostParameter<X, ParameterKind::ref> : SpanParameter<const typename X::value_type> {
  static LaunchArgument bind(const X& tensor) { return {.tensor = Access::data(tensor)}; }
};

template <class T, int Rank, bool Owned>
struct HostParameter<Partition<T, Rank, Owned>, ParameterKind::mut> : SpanParameter<T> {
  template <class Passed>
  static LaunchArgument bind(Passed&& partition) {
    static_assert(!std::is_reference_v<Passed>,
                  "a partition cannot be copied: use std::move, or call st::partition again");
    return std::move(Access::data(partition));
  }
};

template <class Function, class... Parameters>
struct BoundFunction {
  static_assert(std::is_invocable_v<const Function&,
                                    decltype(Parameters::pass(std::declval<typename Parameters::Kept>(), {}))...>,
                "the function cannot take these arguments: pass st::partition(t) for each std::span<T> that it writes, "
                "and a tensor for each std::span<const T>");

  static void call(const void* state, const HostArray* arrays) {
    const auto& bound = *static_cast<const BoundFunction*>(state);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      bound.function(Parameters::pass(std::get<I>(bound.kept), arrays[I])...);
    }(std::index_sequence_for<Parameters...>{});
  }

  Function function;
  std::tuple<typename Parameters::Kept...> kept;
};

/// st::on_host, for any function. One that captures must have ended before what it captured does.
template <class Function, class... Arguments>
Op<LaunchResult<Arguments...>> host_stage(Function function, Arguments&&... arguments) {
  using Bound = BoundFunction<Function, HostParameter<std::remove_cvref_t<Arguments>>...>;
  constexpr std::size_t count = sizeof...(Arguments);
  constexpr std::array<bool, count> written{
      (ArgumentTraits<std::remove_cvref_t<Arguments>>::kind == ParameterKind::mut)...};
  HostFunction erased{Bound::call, std::make_shared<Bound>(Bound{
                                       function, {HostParameter<std::remove_cvref_t<Arguments>>::keep(arguments)...}})};
  std::array<LaunchArgument, count> bound{
      HostParameter<std::remove_cvref_t<Arguments>>::bind(std::forward<Arguments>(arguments))...};
  return Access::make<Op<LaunchResult<Arguments...>>>(make_host_stage(std::move(erased), bound, written));
}

}  // namespace detail

SAFETILE_LENDING_BEGIN

/// The operation that calls `function` on a runtime thread, in order with the device's work. A tensor or view
/// arrives as a row-major `std::span<const T>`, `st::partition(t)` as a `std::span<T>`, and a plain value as a copy.
/// The result is the tensors that were given away.
template <class Function, class... Arguments>
Op<detail::LaunchResult<Arguments...>> on_host(Function function, SAFETILE_STAYS_LIVE Arguments&&... arguments) {
  static_assert(std::is_empty_v<Function> || std::is_function_v<std::remove_pointer_t<Function>>,
                "a host stage cannot capture, as it runs later: pass what it needs as arguments");
  return detail::host_stage(function, std::forward<Arguments>(arguments)...);
}

/// As st::launch, but the CPU runs the kernel, and the tensors are moved as they are for a function.
template <class Body, class... Constants, class... Arguments>
Op<detail::LaunchResult<Arguments...>> on_host(const Kernel<Body, Constants...>& kernel,
                                               SAFETILE_STAYS_LIVE Arguments&&... arguments) {
  static_assert(!(detail::is_raw_address<std::remove_cvref_t<Arguments>> || ...),
                "what a raw pointer reaches cannot be moved to the host: pass tensors");
  auto bound =
      detail::bind_arguments<typename Kernel<Body, Constants...>::Signature>(std::forward<Arguments>(arguments)...);
  return detail::Access::make<Op<detail::LaunchResult<Arguments...>>>(detail::make_host_launch(kernel, bound));
}

SAFETILE_LENDING_END

}  // namespace safetile
