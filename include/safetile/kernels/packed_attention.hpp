#pragma once

#include <safetile/kernels/attention.hpp>

#include <type_traits>

namespace safetile {
namespace detail::library {

/// Its tensors are [heads, tokens, head size], and `o` is cut into sequences.
template <class T, int Rows, int Keys, int Head, class Rule, class... X>
struct PackedAttention {
  using Tokens = Ref<T, dyn, dyn, dyn>;

  // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
  void operator()(Mut<T, 1, Rows, Head> o, Tokens q, Tokens k, Tokens v, Scalar<float> scale, X... extras,
                  bool causal) const {
    const Index head = o.index(0);
    const Index kv_head = head / (q.extent(0) / k.extent(0));
    const auto sequence = [&](const Ref<T, dyn, dyn>& x) { return x.slice(0, o.segment_begin(), o.segment_end()); };
    const Index length = o.segment_end() - o.segment_begin();
    const auto result = attend<Keys, Rule>(load_tile<Rows, Head>(sequence(q[head]), {o.index(1), 0}),
                                           sequence(k[kv_head]), sequence(v[kv_head]), {length, length, causal},
                                           {o.segment(), head, o.index(1) * Rows, 0}, scale, extras...);
    o.store(cast<T>(result.values));
  }
};

template <class Body, bool Causal>
const Kernel<Body, bool> packed_attention_kernel{"packed_attention", {}, Causal};

}  // namespace detail::library

namespace kernels {

/// Attention within each of the sequences that lie one after another in tensors of [tokens, heads, head size]. Sequence
/// s is the tokens from offsets[s] up to offsets[s + 1]. A rule is as for `attention`; its `batch` is s.
template <class O, class Q, class K, class V, class Offsets, class Rule = detail::library::NoRule, class... X>
Op<> packed_attention(O&& o, const Q& q, const K& k, const V& v, const Offsets& offsets,
                      const AttentionOptions& options = {}, Rule /*rule*/ = {}, const X&... extras) {
  using namespace detail::library;
  using T = ElementIn<Q>;
  static_assert(rank_of<O> == 3 && rank_of<Q> == 3 && rank_of<K> == 3 && rank_of<V> == 3,
                "pass tensors of [tokens, heads, head size]");
  check_rule<Rule>();
  const std::int64_t tokens = q.extent(0);
  expect_shape("packed_attention", "o", o.shape(), q.shape());
  expect_shape("packed_attention", "k", k.shape(), {tokens, k.extent(1), q.extent(2)});
  expect_shape("packed_attention", "v", v.shape(), k.shape());
  const float scale = attention_scale<T>("packed_attention", q.extent(1), k.extent(1), tokens, q.extent(2), options);
  const auto by_head = [](const auto& x) { return x.permute({1, 0, 2}); };
  // The host does not know the lengths, and plans for their mean.
  const std::int64_t mean_length = tokens / std::max<std::int64_t>(offsets.extent(0) - 1, 1);
  return with_attention_tile(o.device(), mean_length, q.extent(2), [&]<int Rows, int Keys, int Head> {
    using Body = PackedAttention<T, Rows, Keys, Head, Rule, RuleParameter<X>...>;
    return launch(options.causal ? packed_attention_kernel<Body, true> : packed_attention_kernel<Body, false>,
                  partition(by_head(writable(o))).segments(1, offsets), by_head(readable(q)), by_head(readable(k)),
                  by_head(readable(v)), scale, rule_argument(extras)...);
  }).with(options.options);
}

}  // namespace kernels
}  // namespace safetile
