// Another library's work as a step of a pipeline or graph. <safetile/unsafe.hpp> includes this.
#pragma once

#include <safetile/detail/bind_argument.hpp>
#include <safetile/detail/foreign.hpp>
#include <safetile/op.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace safetile {
namespace unsafe {

/// What an external call gets for a tensor: `const T` for one that it only reads.
template <class T, int Rank>
struct Array {
  T* data;  ///< The device address of the first element; null if there is none.
  std::array<std::int64_t, Rank> shape;
  std::array<std::int64_t, Rank> strides;  ///< In elements.
  std::int64_t size;                       ///< The number of elements.
  bool is_row_major;                       ///< Whether they are `data[0]` to `data[size - 1]`, in order.
};

/// A partition whose old elements an external call never reads, and all of which it writes.
template <class Written>
struct [[nodiscard]] Overwritten {
  Written partition;
};

/// Promises that. A temporary then needs no fill, and poison is cured.
template <class T, int Rank, bool Owned>
Overwritten<Partition<T, Rank, Owned>> overwritten(Partition<T, Rank, Owned> partition) {
  return {std::move(partition)};
}

}  // namespace unsafe

namespace detail {

template <class Written>
struct ArgumentTraits<unsafe::Overwritten<Written>> : ArgumentTraits<Written> {};

/// How the function of an external call gets an argument of type X. Whatever is not a tensor is copied.
template <class X, ParameterKind Kind = ArgumentTraits<X>::kind>
struct ExternalParameter {
  static_assert(Kind == ParameterKind::scalar && !is_placed<X>,
                "an external call takes a tensor to read, or a plain st::partition(t) to write");
  static constexpr ExternalUse use = ExternalUse::read;
  using Kept = X;

  static X keep(const X& value) { return value; }
  static LaunchArgument bind(const X& /*value*/) { return {}; }
  static X pass(const X& value, const ExternalArray& /*array*/) { return value; }
};

template <class T, int Rank, ExternalUse Use>
struct ArrayParameter {
  static constexpr ExternalUse use = Use;
  struct Kept {};

  static Kept keep(const auto& /*tensor*/) { return {}; }
  static unsafe::Array<T, Rank> pass(Kept /*nothing*/, const ExternalArray& array) {
    unsafe::Array<T, Rank> typed{static_cast<T*>(array.data), {}, {}, array.layout.size(), array.layout.is_row_major()};
    for (int axis = 0; axis < Rank; ++axis) {
      typed.shape[axis] = array.layout.extents[axis];
      typed.strides[axis] = array.layout.strides[axis];
    }
    return typed;
  }
};

template <class X>
struct ExternalParameter<X, ParameterKind::ref>
    : ArrayParameter<const typename X::value_type, X::rank, ExternalUse::read> {
  static LaunchArgument bind(const X& tensor) { return {.tensor = Access::data(tensor)}; }
};

template <class T, int Rank, bool Owned>
struct ExternalParameter<Partition<T, Rank, Owned>, ParameterKind::mut> : ArrayParameter<T, Rank, ExternalUse::update> {
  static LaunchArgument bind(Partition<T, Rank, Owned> partition) { return std::move(Access::data(partition)); }
};

template <class T, int Rank, bool Owned>
struct ExternalParameter<unsafe::Overwritten<Partition<T, Rank, Owned>>, ParameterKind::mut>
    : ArrayParameter<T, Rank, ExternalUse::overwrite> {
  static LaunchArgument bind(unsafe::Overwritten<Partition<T, Rank, Owned>> written) {
    return std::move(Access::data(written.partition));
  }
};

template <class Function, class... Parameters>
struct BoundExternal {
  static_assert(
      std::is_invocable_v<const Function&, void*,
                          decltype(Parameters::pass(std::declval<typename Parameters::Kept>(), {}))...>,
      "the function cannot take these arguments: it gets a void* stream, and then an st::unsafe::Array<T, Rank> for "
      "each partition and an st::unsafe::Array<const T, Rank> for each tensor");

  static void call(const void* state, void* stream, const ExternalArray* arrays) {
    const auto& bound = *static_cast<const BoundExternal*>(state);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      bound.function(stream, Parameters::pass(std::get<I>(bound.kept), arrays[I])...);
    }(std::index_sequence_for<Parameters...>{});
  }

  Function function;
  std::tuple<typename Parameters::Kept...> kept;
};

}  // namespace detail

namespace unsafe {

SAFETILE_LENDING_BEGIN

/// The operation that calls `function(stream, arguments...)`, which reads the tensors and writes the partitions that it
/// is given, and nothing else of safetile's. On a GPU it is called as the step is queued, and must queue its work on
/// that `cudaStream_t` or `hipStream_t`. On the CPU the stream is null: it is called in its turn, and does the work.
template <class Function, class... Arguments>
Op<detail::LaunchResult<Arguments...>> external(std::string_view name, Function function,
                                                SAFETILE_STAYS_LIVE Arguments&&... arguments) {
  using Bound = detail::BoundExternal<Function, detail::ExternalParameter<std::decay_t<Arguments>>...>;
  constexpr std::size_t count = sizeof...(Arguments);
  constexpr std::array<detail::ExternalUse, count> uses{detail::ExternalParameter<std::decay_t<Arguments>>::use...};
  detail::ExternalFunction erased{
      Bound::call, std::make_shared<Bound>(Bound{
                       std::move(function), {detail::ExternalParameter<std::decay_t<Arguments>>::keep(arguments)...}})};
  std::array<detail::LaunchArgument, count> bound{
      detail::ExternalParameter<std::decay_t<Arguments>>::bind(std::forward<Arguments>(arguments))...};
  return detail::Access::make<Op<detail::LaunchResult<Arguments...>>>(
      detail::make_external_call(name, std::move(erased), bound, uses));
}

SAFETILE_LENDING_END

}  // namespace unsafe
}  // namespace safetile
