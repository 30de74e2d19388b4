// The type of an operation's result: the tensors that it was given.
#pragma once

#include <tuple>

namespace safetile::detail {

/// Joins lists of given tensors into nothing, the one tensor, or a tuple.
template <class... Lists>
struct JoinGiven {
  using type = void;
};
template <class Only>
struct JoinGiven<std::tuple<Only>> {
  using type = Only;
};
template <class First, class Second, class... Rest>
struct JoinGiven<std::tuple<First, Second, Rest...>> {
  using type = std::tuple<First, Second, Rest...>;
};
template <class... A, class... B, class... Rest>
struct JoinGiven<std::tuple<A...>, std::tuple<B...>, Rest...> : JoinGiven<std::tuple<A..., B...>, Rest...> {};

/// The list that a result was joined from.
template <class Result>
struct GivenOf {
  using type = std::tuple<Result>;
};
template <>
struct GivenOf<void> {
  using type = std::tuple<>;
};
template <class... Tensors>
struct GivenOf<std::tuple<Tensors...>> {
  using type = std::tuple<Tensors...>;
};

template <class... Results>
using JoinedResult = typename JoinGiven<typename GivenOf<Results>::type...>::type;

}  // namespace safetile::detail
