// Reads a kernel's parameters from the signature of its lambda.
#pragma once

#include <boost/hana/at.hpp>
#include <boost/hana/drop_front.hpp>
#include <boost/hana/take_front.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/type.hpp>
#include <boost/hana/unpack.hpp>

#include <safetile/detail/parameter.hpp>
#include <safetile/parameters.hpp>
#include <safetile/tile.hpp>

#include <array>
#include <cstddef>
#include <type_traits>

namespace safetile::detail {

/// How a type in a kernel's signature is described to the launch, and made for the trace.
template <class X>
struct ParameterTraits {
  static constexpr bool is_traced = false;
};

template <ParameterKind Kind, class T, int... E>
struct TensorParameterTraits {
  static constexpr bool is_traced = true;
  using element = T;
  static constexpr Parameter description{Kind, dtype_of<T>, sizeof...(E), {E...}};
  static ParameterType<Kind, T, E...> make(int index) { return {FromTrace{}, trace::Window(index)}; }
};

template <class T, int... E>
struct ParameterTraits<Ref<T, E...>> : TensorParameterTraits<ParameterKind::ref, T, E...> {};
template <class T, int... E>
struct ParameterTraits<Mut<T, E...>> : TensorParameterTraits<ParameterKind::mut, T, E...> {};
template <class T, int... E>
struct ParameterTraits<Atomic<T, E...>> : TensorParameterTraits<ParameterKind::atomic, T, E...> {};

template <class T>
struct ParameterTraits<Tile<T>> {
  static constexpr bool is_traced = true;
  using element = T;
  static constexpr Parameter description{ParameterKind::scalar, dtype_of<T>};
  static Scalar<T> make(int index) { return {FromTrace{}, trace::scalar_argument(index)}; }
};

template <class Declared>
using TraitsOf = ParameterTraits<std::remove_cvref_t<Declared>>;

template <class Body, class Result, class... A>
constexpr auto declared_types(Result (Body::* /*call*/)(A...) const) {
  return hana::tuple_t<A...>;
}

template <class Body>
concept HasOneSignature = requires { declared_types(&Body::operator()); };

/// The parameters that a launch fills.
template <class... Declared>
struct TracedParameters {
  static_assert(
      (TraitsOf<Declared>::is_traced && ...),
      "declare each parameter as st::Ref, st::Mut, st::Atomic or st::Scalar; a plain parameter goes last, and "
      "takes a constant given after the lambda");

  static constexpr std::size_t count = sizeof...(Declared);
  static constexpr std::array<Parameter, count> descriptions{TraitsOf<Declared>::description...};
  /// The ParameterTraits of parameter I.
  template <std::size_t I>
  using At = typename std::remove_cvref_t<decltype(hana::at_c<I>(hana::tuple_t<TraitsOf<Declared>...>))>::type;

  /// Calls `body` on symbolic arguments, followed by `constants`.
  template <class Body, class... Constants>
  static void call(const Body& body, const Constants&... constants) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      // Braces make the arguments in order, so that every compiler traces the same IR.
      [[maybe_unused]] hana::basic_tuple<std::remove_cvref_t<Declared>...> arguments{TraitsOf<Declared>::make(I)...};
      static_assert(std::is_void_v<std::invoke_result_t<const Body&, Declared..., const Constants&...>>,
                    "a kernel returns nothing: store its result to a Mut");
      body(static_cast<Declared&&>(hana::at_c<I>(arguments))..., constants...);
    }(std::index_sequence_for<Declared...>{});
  }
};

template <class Body, std::size_t ConstantCount>
constexpr auto traced_parameters() {
  constexpr auto declared = declared_types(&Body::operator());
  constexpr std::size_t count = decltype(hana::length(declared))::value;
  static_assert(ConstantCount <= count, "give the lambda one trailing parameter for each constant");
  return hana::unpack(hana::take_front(declared, hana::size_c<count - ConstantCount>),
                      hana::template_<TracedParameters>);
}

}  // namespace safetile::detail
