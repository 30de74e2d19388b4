// What the attention kernels share: which keys a query sees, the user's rule, and the loop of the forward pass.
#pragma once

#include <safetile/kernels/detail/products.hpp>
#include <safetile/kernels/detail/rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>
#include <string_view>
#include <type_traits>

namespace safetile {
namespace kernels {

struct AttentionOptions {
  /// Query i of n sees the keys up to m - n + i of m: the last query sees them all.
  bool causal = false;
  /// Multiplies the scores. It must be positive; 0 stands for 1 / sqrt(head size).
  double scale = 0;
  Options options{};
};

/// Where the scores of a tile stand, for a rule. `query` and `key` are tiles that broadcast to the scores.
template <class Query, class Key>
struct ScorePosition {
  Index batch;
  Index head;
  Query query;
  Key key;
};

}  // namespace kernels

namespace detail::library {

inline constexpr int largest_head = 128;

/// The rule of plain attention.
struct NoRule {};

template <class Rule>
constexpr void check_rule() {
  static_assert(std::is_empty_v<Rule> && std::is_default_constructible_v<Rule>,
                "give attention a lambda that does not capture: pass numbers as further inputs");
}

/// `first`, `first` + 1, ... along one axis of a matrix.
template <int Axis, int Count>
auto positions(const Index& first) {
  return reshape<Axis == 0 ? Count : 1, Axis == 0 ? 1 : Count>(cast<std::int32_t>(iota<Count>() + first));
}

/// The keys that the queries of one sequence see.
struct Sight {
  Index queries;
  Index keys;
  bool causal;

  /// How many keys a query sees, or each in a tile of them; it may be less than none.
  template <class T, int... S>
  Tile<T, S...> keys_of(const Tile<T, S...>& query) const {
    const Tile<T, S...> all_keys = broadcast<S...>(cast<T>(keys));
    return causal ? min(query + cast<T>(keys - queries + 1), all_keys) : all_keys;
  }

  /// Gives `scores` the value `hidden` where the query does not see the key. Most tiles have no such place.
  template <int QueryAxis, int Rows, int Columns>
  void hide(Tile<float, Rows, Columns>& scores, const Index& first_query, const Index& first_key, double hidden) const {
    constexpr int query_count = QueryAxis == 0 ? Rows : Columns;
    constexpr int key_count = QueryAxis == 0 ? Columns : Rows;
    if_(first_key + key_count > keys_of(first_query), [&] {
      const auto seen = keys_of(positions<QueryAxis, query_count>(first_query));
      scores = where(positions<1 - QueryAxis, key_count>(first_key) < seen, scores, hidden);
    });
  }
};

/// Applies a user's rule, which gives new scores or a mask.
template <class Rule, class Scores, class Query, class Key, class... X>
Scores apply_rule(const Scores& scores, const kernels::ScorePosition<Query, Key>& at, const X&... extras) {
  auto ruled = Rule{}(scores, at, extras...);
  if constexpr (std::is_same_v<typename decltype(ruled)::element_type, bool>) {
    return where(ruled, scores, minus_infinity);
  } else {
    return ruled;
  }
}

template <int Rows, int Head>
struct Attended {
  Tile<float, Rows, Head> values;
  Tile<float, Rows, 1> log_sum;  ///< Of the exponentials of the scores.
};

/// Softmax(q kᵀ) v for one tile of queries, whose first is number `first_query` of its sequence.
template <int Keys, class Rule, class T, int Rows, int Head, class... X>
Attended<Rows, Head> attend(const Tile<T, Rows, Head>& q, const Ref<T, dyn, dyn>& k, const Ref<T, dyn, dyn>& v,
                            const Sight& sight, const kernels::ScorePosition<Index, Index>& first,
                            const Scalar<float>& scale, const X&... extras) {
  constexpr bool has_rule = !std::is_same_v<Rule, NoRule>;
  // The scores stay unscaled, so that one multiply-add both scales and shifts them for exp2.
  const Scalar<float> to_exponent = (has_rule ? Scalar<float>(1) : scale) * std::numbers::log2e;
  Tile<float, Rows, 1> shift = std::numeric_limits<float>::lowest();
  Tile<float, Rows, 1> total = 0;
  Tile<float, Rows, Head> sum = 0;
  for (const auto step : range(ceil_div(sight.keys_of(first.query + (Rows - 1)), Keys))) {
    auto scores = mma(q, transpose(load_tile<Keys, Head>(k, {step, 0})), 0);
    if constexpr (has_rule) {
      const kernels::ScorePosition at{first.batch, first.head, positions<0, Rows>(first.query),
                                      positions<1, Keys>(step * Keys)};
      scores = apply_rule<Rule>(scores * scale, at, extras...);
    }
    sight.hide<0>(scores, first.query, step * Keys, minus_infinity);
    const auto next_shift = max(shift, reduce_max<1>(scores) * to_exponent);
    const auto weights = fast::exp2(fma(scores, to_exponent, -next_shift));
    const auto decay = fast::exp2(shift - next_shift);
    shift = next_shift;
    total = total * decay + reduce_sum<1>(weights);
    sum = mma(cast<T>(weights), load_tile<Keys, Head>(v, {step, 0}), sum * decay);
  }
  return {sum * where(total == 0, 0, fast::recip(total)), (shift + fast::log2(total)) * std::numbers::ln2};
}

/// Checks what every attention call must satisfy, and gives the scale.
template <class T>
float attention_scale(std::string_view function, std::int64_t heads, std::int64_t kv_heads, std::int64_t length,
                      std::int64_t head_size, const kernels::AttentionOptions& options) {
  static_assert(std::is_same_v<T, f16> || std::is_same_v<T, bf16>, "give attention tensors of st::f16 or st::bf16");
  const std::string name = "st::kernels::" + std::string(function) + ": ";
  if (kv_heads == 0 ? heads != 0 : heads % kv_heads != 0) {
    throw ShapeError(name + "q has " + std::to_string(heads) + " heads, which must be a multiple of the " +
                     std::to_string(kv_heads) + " of k and v");
  }
  if (head_size > largest_head) {
    throw ShapeError(name + "the head size is " + std::to_string(head_size) + ", and must be at most " +
                     std::to_string(largest_head));
  }
  if (length > 1 << 30)
    throw ShapeError(name + "the length is " + std::to_string(length) + ", and must be at most 2^30");
  if (!(options.scale >= 0) || options.scale > std::numeric_limits<float>::max()) {
    throw Error(name + "the scale is " + std::to_string(options.scale) +
                ", and must be positive and fit a float, or 0 for the usual one");
  }
  if (options.scale == 0) return static_cast<float>(1 / std::sqrt(static_cast<double>(head_size)));
  // A hidden score is minus infinity, which a scale that had rounded to 0 would make NaN.
  return std::max(static_cast<float>(options.scale), std::numeric_limits<float>::min());
}

/// Whether a device has room for tiles of 128 queries and 128 keys, as Hopper does.
inline bool holds_large_tiles(const Device& device) {
  return device.shared_bytes() == 0 || device.shared_bytes() >= 200 * 1024;
}

/// Calls `launch.operator()<Rows, Keys, Head>()`.
template <class Launch>
Op<> with_attention_tile(const Device& device, std::int64_t rows, std::int64_t head_size, const Launch& launch) {
  const auto for_head = [&]<int Head> {
    if (rows <= 64) return launch.template operator()<64, 64, Head>();
    return holds_large_tiles(device) ? launch.template operator()<128, 128, Head>()
                                     : launch.template operator()<128, 32, Head>();
  };
  return head_size <= 64 ? for_head.template operator()<64>() : for_head.template operator()<128>();
}

}  // namespace detail::library
}  // namespace safetile
