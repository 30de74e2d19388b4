#pragma once

#include <safetile/kernels/detail/attend.hpp>

#include <algorithm>
#include <type_traits>

namespace safetile {
namespace detail::library {

template <class T>
using Heads = Ref<T, dyn, dyn, dyn, dyn>;

/// `LogSum` is the Mut for the log-sum-exp, or nothing.
template <class T, int Rows, int Keys, int Head, class... LogSum>
struct Attention {
  template <class Rule, class... X>
  struct Body {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
    void operator()(Mut<T, 1, 1, Rows, Head> o, LogSum... lse, Heads<T> q, Heads<T> k, Heads<T> v, Scalar<float> scale,
                    X... extras, bool causal) const {
      const Index batch = o.index(0);
      const Index head = o.index(1);
      const Index kv_head = head / (q.extent(1) / k.extent(1));
      const auto result = attend<Keys, Rule>(load_tile<Rows, Head>(q[batch][head], {o.index(2), 0}), k[batch][kv_head],
                                             v[batch][kv_head], {q.extent(2), k.extent(2), causal},
                                             {batch, head, o.index(2) * Rows, 0}, scale, extras...);
      o[0][0].store(cast<T>(result.values));
      (lse[0][0].store(reshape<Rows>(result.log_sum)), ...);
    }
  };

  template <class... Arguments>
  static inline const Kernel<Body<Arguments...>, bool> full{"attention", {}, false};
  template <class... Arguments>
  static inline const Kernel<Body<Arguments...>, bool> causal{"causal_attention", {}, true};
};

template <class T, int Rank>
View<const T, Rank> rule_argument(const Tensor<T, Rank>& x) {
  return x;
}
template <class T, int Rank>
View<const T, Rank> rule_argument(const View<T, Rank>& x) {
  return x;
}
template <Element X>
X rule_argument(X number) {
  return number;
}

template <class X>
using RuleParameter = typename Extra<decltype(rule_argument(std::declval<const X&>()))>::Parameter;

template <class Q, class... Others>
inline constexpr bool are_heads =
    rank_of<Q> == 4 && ((rank_of<Others> == 4 && std::is_same_v<ElementIn<Others>, ElementIn<Q>>) && ...);

template <class T>
float check_attention(std::string_view function, const View<const T, 4>& q, const View<const T, 4>& k,
                      const View<const T, 4>& v, const kernels::AttentionOptions& options) {
  expect_shape(function, "k", k.shape(), {q.extent(0), k.extent(1), k.extent(2), q.extent(3)});
  expect_shape(function, "v", v.shape(), k.shape());
  return attention_scale<T>(function, q.extent(1), k.extent(1), std::max(q.extent(2), k.extent(2)), q.extent(3),
                            options);
}

template <class Rule, class T, class... LogSum, class... X>
Op<> launch_attention(const View<T, 4>& o, const std::tuple<LogSum...>& lse, const View<const T, 4>& q,
                      const View<const T, 4>& k, const View<const T, 4>& v, const kernels::AttentionOptions& options,
                      const X&... extras) {
  check_rule<Rule>();
  expect_shape("attention", "o", o.shape(), q.shape());
  const float scale = check_attention("attention", q, k, v, options);
  return with_attention_tile(o.device(), q.extent(2), q.extent(3), [&]<int Rows, int Keys, int Head> {
    using Kernels = Attention<T, Rows, Keys, Head, std::conditional_t<true, Mut<float, 1, 1, Rows>, LogSum>...>;
    const auto& kernel = options.causal ? Kernels::template causal<Rule, RuleParameter<X>...>
                                        : Kernels::template full<Rule, RuleParameter<X>...>;
    return launch(kernel, partition(o), partition(std::get<LogSum>(lse))..., q, k, v, scale, rule_argument(extras)...);
  }).with(options.options);
}

}  // namespace detail::library

namespace kernels {

/// o = softmax(scale q kᵀ) v, on tensors of [batch, heads, length, head size]. k and v may have fewer heads than q.
/// A `rule` is a captureless lambda of a tile of scaled scores, their ScorePosition, and a Ref or Scalar for each of
/// `extras`. It returns new scores, or bools that are false where a query does not see a key.
template <class O, class Q, class K, class V, class Rule = detail::library::NoRule, class... X>
Op<> attention(O&& o, const Q& q, const K& k, const V& v, const AttentionOptions& options = {}, Rule /*rule*/ = {},
               const X&... extras) {
  using namespace detail::library;
  static_assert(are_heads<Q, K, V, O>, "give o, q, k and v one element type, and [batch, heads, length, head size]");
  return launch_attention<Rule>(writable(o), std::tuple{}, readable(q), readable(k), readable(v), options, extras...);
}

/// The same, and `lse`, floats of [batch, heads, length], gets the log-sum-exp of each query's scores.
template <class O, class L, class Q, class K, class V, class Rule = detail::library::NoRule, class... X>
  requires(!std::is_same_v<V, AttentionOptions>)
Op<> attention(O&& o, L&& lse, const Q& q, const K& k, const V& v, const AttentionOptions& options = {},
               Rule /*rule*/ = {}, const X&... extras) {
  using namespace detail::library;
  static_assert(are_heads<Q, K, V, O>, "give o, q, k and v one element type, and [batch, heads, length, head size]");
  expect_shape("attention", "lse", lse.shape(), {q.extent(0), q.extent(1), q.extent(2)});
  if (q.extent(3) == 0) throw ShapeError("st::kernels::attention: the head size is 0, and with lse must be 1 or more");
  return launch_attention<Rule>(writable(o), std::tuple{writable(lse)}, readable(q), readable(k), readable(v), options,
                                extras...);
}

}  // namespace kernels
}  // namespace safetile
