#pragma once

#include <safetile/kernels/attention.hpp>

#include <numbers>

namespace safetile {
namespace detail::library {

/// What both gradients need of each query: the exponent to take from its scores, and the sum of d_o times o.
template <class T, int Head>
const Kernel attention_sums_kernel{"attention_sums", [](Mut<float, 1, 1, 32> shifts, Mut<float, 1, 1, 32> sums,
                                                        Heads<T> d_o, Heads<T> o, Ref<float, dyn, dyn, dyn> lse) {
  const auto load = [&](const Heads<T>& x) {
    return cast<float>(load_tile<32, Head>(x[sums.index(0)][sums.index(1)], {sums.index(2), 0}));
  };
  const auto log_sum = lse.load_like(shifts, pad(0));
  shifts.store(where(log_sum == minus_infinity, 0, log_sum * std::numbers::log2e));
  sums[0][0].store(reshape<32>(reduce_sum<1>(load(d_o) * load(o))));
}};

/// Each gradient has one owner, so the weights are computed twice: once for dq, and once, transposed, for dk and dv.
template <class T, int Rows, int Step, int Head>
struct AttentionBackward {
  using Own = Mut<T, 1, 1, Rows, Head>;
  using PerQuery = Ref<float, dyn, dyn, dyn>;

  struct Queries {
    // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
    void operator()(Own dq, Heads<T> d_o, Heads<T> q, Heads<T> k, Heads<T> v, PerQuery shifts, PerQuery sums,
                    Scalar<float> scale, bool causal) const {
      const Index batch = dq.index(0);
      const Index head = dq.index(1);
      const Index tile = dq.index(2);
      const Index kv_head = head / (q.extent(1) / k.extent(1));
      const Sight sight{q.extent(2), k.extent(2), causal};
      const auto queries = load_tile<Rows, Head>(q[batch][head], {tile, 0});
      const auto d_out = load_tile<Rows, Head>(d_o[batch][head], {tile, 0});
      const auto shift = reshape<Rows, 1>(load_tile<Rows>(shifts[batch][head], {tile}));
      const auto sum = reshape<Rows, 1>(load_tile<Rows>(sums[batch][head], {tile}));
      Tile<float, Rows, Head> gradient = 0;
      for (const auto step : range(ceil_div(sight.keys_of(tile * Rows + (Rows - 1)), Step))) {
        const auto keys = load_tile<Step, Head>(k[batch][kv_head], {step, 0});
        const auto scores = mma(queries, transpose(keys), 0);
        const auto d_weights = mma(d_out, transpose(load_tile<Step, Head>(v[batch][kv_head], {step, 0})), 0);
        auto weights = fast::exp2(fma(scores, scale * std::numbers::log2e, -shift));
        sight.hide<0>(weights, tile * Rows, step * Step, 0);
        gradient = mma(cast<T>(weights * (d_weights - sum)), keys, gradient);
      }
      dq[0][0].store(cast<T>(gradient * scale));
    }
  };

  struct Keys {
    // NOLINTNEXTLINE(performance-unnecessary-value-param)
    void operator()(Own dk, Own dv, Heads<T> d_o, Heads<T> q, Heads<T> k, Heads<T> v, PerQuery shifts, PerQuery sums,
                    Scalar<float> scale, bool causal) const {
      const Index batch = dk.index(0);
      const Index tile = dk.index(2);
      const Index group = q.extent(1) / k.extent(1);
      const Sight sight{q.extent(2), k.extent(2), causal};
      const auto keys = load_tile<Rows, Head>(k[batch][dk.index(1)], {tile, 0});
      const auto values = load_tile<Rows, Head>(v[batch][dk.index(1)], {tile, 0});
      const Index first_step = causal ? max(tile * Rows + sight.queries - sight.keys, 0) / Step : Index(0);
      Tile<float, Rows, Head> d_keys = 0;
      Tile<float, Rows, Head> d_values = 0;
      for (const auto member : range(group)) {
        const Index head = dk.index(1) * group + member;
        for (const auto step : range(first_step, ceil_div(sight.queries, Step))) {
          const auto queries = load_tile<Step, Head>(q[batch][head], {step, 0});
          const auto d_out = load_tile<Step, Head>(d_o[batch][head], {step, 0});
          const auto scores = mma(keys, transpose(queries), 0);
          const auto d_weights = mma(values, transpose(d_out), 0);
          auto weights =
              fast::exp2(fma(scores, scale * std::numbers::log2e, -load_tile<Step>(shifts[batch][head], {step})));
          sight.hide<1>(weights, step * Step, tile * Rows, 0);
          const auto d_scores = weights * (d_weights - load_tile<Step>(sums[batch][head], {step}));
          d_values = mma(cast<T>(weights), d_out, d_values);
          d_keys = mma(cast<T>(d_scores), queries, d_keys);
        }
      }
      dk[0][0].store(cast<T>(d_keys * scale));
      dv[0][0].store(cast<T>(d_values));
    }
  };

  static inline const Kernel<Queries, bool> by_queries{"attention_dq", {}, false};
  static inline const Kernel<Queries, bool> by_queries_causal{"attention_dq", {}, true};
  static inline const Kernel<Keys, bool> by_keys{"attention_dk_dv", {}, false};
  static inline const Kernel<Keys, bool> by_keys_causal{"attention_dk_dv", {}, true};
};

}  // namespace detail::library

namespace kernels {

/// The gradients of `attention` with no rule, from that of its result `o` and the `lse` that it wrote.
template <class DQ, class DK, class DV, class DO, class Q, class K, class V, class O, class L>
Op<> attention_backward(DQ&& dq, DK&& dk, DV&& dv, const DO& d_o, const Q& q, const K& k, const V& v, const O& o,
                        const L& lse, const AttentionOptions& options = {}) {
  using namespace detail::library;
  using T = ElementIn<Q>;
  static_assert(are_heads<Q, K, V, O, DQ, DK, DV, DO>,
                "give all tensors but lse one element type, and [batch, heads, length, head size]");
  const float scale = check_attention("attention_backward", readable(q), readable(k), readable(v), options);
  expect_shape("attention_backward", "dq", dq.shape(), q.shape());
  expect_shape("attention_backward", "dk", dk.shape(), k.shape());
  expect_shape("attention_backward", "dv", dv.shape(), k.shape());
  expect_shape("attention_backward", "d_o", d_o.shape(), q.shape());
  expect_shape("attention_backward", "o", o.shape(), q.shape());
  expect_shape("attention_backward", "lse", lse.shape(), {q.extent(0), q.extent(1), q.extent(2)});
  // Rows of whole vectors can be staged with the queries.
  const std::int64_t length = (q.extent(2) + 3) / 4 * 4;
  auto shifts = temporary<float>(q.device(), {q.extent(0), q.extent(1), length});
  auto sums = temporary<float>(q.device(), shifts.shape());
  const auto run = [&]<int Rows, int Head> {
    using Kernels = AttentionBackward<T, Rows, Rows / 2, Head>;
    return launch(attention_sums_kernel<T, Head>, partition(shifts), partition(sums), readable(d_o), readable(o),
                  readable(lse))
        .then(launch(options.causal ? Kernels::by_keys_causal : Kernels::by_keys, partition(writable(dk)),
                     partition(writable(dv)), readable(d_o), readable(q), readable(k), readable(v), shifts, sums, scale)
                  .with(options.options))
        .then(launch(options.causal ? Kernels::by_queries_causal : Kernels::by_queries, partition(writable(dq)),
                     readable(d_o), readable(q), readable(k), readable(v), shifts, sums, scale)
                  .with(options.options));
  };
  const bool is_large = holds_large_tiles(q.device()) && std::max(q.extent(2), k.extent(2)) > 64;
  if (q.extent(3) <= 64) return is_large ? run.template operator()<128, 64>() : run.template operator()<64, 64>();
  return is_large ? run.template operator()<128, 128>() : run.template operator()<64, 128>();
}

}  // namespace kernels
}  // namespace safetile
