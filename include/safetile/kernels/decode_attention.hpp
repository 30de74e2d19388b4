// Attention of one new token in each sequence to a paged cache. Several programs share a sequence, and a second launch
// weighs their results together.
#pragma once

#include <safetile/kernels/detail/rows.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <optional>
#include <string>
#include <type_traits>

namespace safetile {
namespace detail::library {

// One warp takes a step of one matrix instruction's size, so it needs no other warp's help with the softmax, and a step
// never crosses a page. Many such programs share a multiprocessor.
inline constexpr int decode_heads = 16;
inline constexpr int decode_keys = 16;
inline constexpr Options decode_options{.schedule = Schedule::multistage, .warps = 1, .stages = 2};
inline constexpr int fewest_decode_steps = 4;
inline constexpr int widest_decode_head = 128;

// The axes of `means` are the sequence, the part of it, the kv head, the head within its group, and the feature.
// `log_totals` has log2 of each softmax's denominator. The caches are [pages, kv heads, slots, features].
template <class T, int Width>
const Kernel decode_attention_kernel{
    "decode_attention",
    [](Mut<float, 1, 1, 1, decode_heads, Width> means, Mut<float, 1, 1, 1, decode_heads> log_totals,
       Ref<T, dyn, dyn, dyn, dyn> q, Ref<T, dyn, dyn, dyn, dyn> keys, Ref<T, dyn, dyn, dyn, dyn> values,
       Ref<std::int32_t, dyn, dyn> page_table, Ref<std::int32_t, dyn> lengths, Scalar<float> log2_scale) {
  const Index sequence = means.index(0);
  const Index kv_head = means.index(2);
  const Index page_size = keys.extent(2);
  const Index given_length = lengths.at(sequence);
  const Index length = clamp(given_length, 0, page_table.extent(1) * page_size);
  check(length == given_length, "a length must be from 0 to the slots that a row of the page table covers");

  const Index page_steps = ceil_div(page_size, decode_keys);
  const Index steps = length / page_size * page_steps + ceil_div(length % page_size, decode_keys);
  const Index share = max(ceil_div(steps, means.extent(1)), fewest_decode_steps);
  const Index first = means.index(1) * share;

  const auto queries = load_tile<decode_heads, Width>(q[sequence][kv_head], {means.index(3), 0});
  Tile<float, decode_heads, 1> top = std::numeric_limits<float>::lowest();
  Tile<float, decode_heads, decode_keys> totals = 0;
  Tile<float, decode_heads, Width> sum = 0;
  for (const auto step : range(first, min(first + share, steps))) {
    // There are fewer steps than slots, and a GPU divides 32 bits much faster.
    const Index entry = cast<std::int64_t>(cast<std::uint32_t>(step) / cast<std::uint32_t>(page_steps));
    const Index part = step - entry * page_steps;
    const Index page = page_table.at(sequence, entry);
    check(page >= 0 && page < keys.extent(0), "the page table names a page outside the cache");
    const auto page_keys = keys[page][kv_head].slice(0, 0, length - entry * page_size);
    const auto page_values = values[page][kv_head].slice(0, 0, page_keys.extent(0));
    const auto products = mma(queries, transpose(load_tile<decode_keys, Width>(page_keys, {part, 0})), 0);
    const auto scores =
        where(part * decode_keys + iota<decode_keys>() < page_keys.extent(0), products * log2_scale, minus_infinity);
    const auto new_top = max(top, reduce_max<1>(scores));
    const auto weights = fast::exp2(scores - new_top);
    const auto decay = fast::exp2(top - new_top);
    totals = totals * decay + weights;
    sum = mma(cast<T>(weights), load_tile<decode_keys, Width>(page_values, {part, 0}), sum * decay);
    top = new_top;
  }
  const auto total = reduce_sum<1>(totals);
  means.store(sum * where(total == 0, 0, 1 / total));
  log_totals.store(reshape<decode_heads>(top + log2(total)));
}};

template <class O, int Parts, int Heads, int Width>
const Kernel join_attention_kernel{"join_attention", [](Mut<O, 1, Heads, Width> o, Ref<float, dyn, dyn, dyn, dyn> means,
                                                        Ref<float, dyn, dyn, dyn> log_totals) {
  const Index turns = ceil_div(means.extent(1), Parts);
  const auto load_logs = [&](const Index& turn) {
    return reshape<Parts, Heads, 1>(
        load_tile<Parts, Heads>(log_totals[o.index(0)], {turn, o.index(1)}, pad(minus_infinity)));
  };
  Tile<float, Parts, Heads, 1> tops = std::numeric_limits<float>::lowest();
  for (const auto turn : range(turns)) tops = max(tops, load_logs(turn));
  const auto top = reduce_max<0>(tops);
  Tile<float, Parts, Heads, 1> totals = 0;
  Tile<float, Parts, Heads, Width> sums = 0;
  for (const auto turn : range(turns)) {
    const auto weights = fast::exp2(load_logs(turn) - top);
    totals += weights;
    sums += load_tile<Parts, Heads, Width>(means[o.index(0)], {turn, o.index(1), o.index(2)}) * weights;
  }
  const auto total = reduce_sum<0>(totals);
  o.store(cast<O>(reduce_sum<0>(sums) * where(total == 0, 0, 1 / total)));
}};

/// The parts of each sequence: enough to fill the device a whole number of times. Short programs even out sequences of
/// unlike lengths, which the host cannot see, but each costs a result to join.
inline std::int64_t decode_splits(const Device& device, std::int64_t programs, std::int64_t most_steps,
                                  int tile_bytes) {
  constexpr int usual_steps = 24;
  constexpr int most_waves = 4;
  // A program keeps the queries and each stage's keys and values, and the chip reserves 1 KiB more.
  const int fitting = device.shared_bytes() / ((1 + 2 * decode_options.stages) * tile_bytes + 1024);
  const std::int64_t wave = std::int64_t{device.processors()} * std::clamp(fitting, 4, 16);
  const std::int64_t waves = std::clamp<std::int64_t>(most_steps / usual_steps * programs / wave, 1, most_waves);
  return std::max<std::int64_t>(std::min(waves * wave / programs, most_steps / fewest_decode_steps), 1);
}

template <class O>
Op<> join_attention(const View<O, 3>& o, const Tensor<float, 4>& means, const Tensor<float, 3>& log_totals) {
  const auto join = [&](const auto& kernel) { return launch(kernel, partition(o), means, log_totals); };
  if (means.extent(1) <= 8) return join(join_attention_kernel<O, 4, 8, 64>);
  if (means.extent(1) <= 64) return join(join_attention_kernel<O, 32, 1, widest_decode_head>);
  return join(join_attention_kernel<O, 128, 1, 32>);
}

inline void expect_heads(std::int64_t heads, std::int64_t kv_heads, std::int64_t width) {
  if (kv_heads == 0 ? heads != 0 : heads % kv_heads != 0) {
    throw ShapeError("st::kernels::decode_attention: q has " + std::to_string(heads) +
                     " heads, and must have a multiple of the cache's " + std::to_string(kv_heads));
  }
  if (width > widest_decode_head) {
    throw ShapeError("st::kernels::decode_attention: a head has " + std::to_string(width) +
                     " features, and may have at most " + std::to_string(widest_decode_head));
  }
}

}  // namespace detail::library

namespace kernels {

/// o = softmax(scale q k) v over the first lengths[s] slots of the pages in row s of the page table. q and o are
/// [batch, heads, d], and the caches [pages, page size, kv heads, d]. The scale is 1 / sqrt(d) by default.
template <class O, class Q, class Keys, class Values, class PageTable, class Lengths>
Op<> decode_attention(O&& o, const Q& q, const Keys& k_cache, const Values& v_cache, const PageTable& page_table,
                      const Lengths& lengths, std::optional<double> scale = {}) {
  using namespace detail::library;
  using T = ElementIn<Q>;
  static_assert(rank_of<O> == 3 && rank_of<Q> == 3 && rank_of<Keys> == 4 && rank_of<Values> == 4 &&
                    rank_of<PageTable> == 2 && rank_of<Lengths> == 1,
                "give o and q three axes, the caches four, the page table two and the lengths one");
  static_assert(std::is_same_v<T, ElementIn<Keys>> && std::is_same_v<T, ElementIn<Values>> &&
                    (std::is_same_v<T, f16> || std::is_same_v<T, bf16> || std::is_same_v<T, float>),
                "give q and the caches one type: f16, bf16 or float");
  const std::int64_t batch = q.extent(0);
  const std::int64_t heads = q.extent(1);
  const std::int64_t width = q.extent(2);
  const std::int64_t kv_heads = k_cache.extent(2);
  expect_shape("decode_attention", "o", o.shape(), q.shape());
  expect_shape("decode_attention", "k_cache", k_cache.shape(), {k_cache.extent(0), k_cache.extent(1), kv_heads, width});
  expect_shape("decode_attention", "v_cache", v_cache.shape(), k_cache.shape());
  expect_shape("decode_attention", "page_table", page_table.shape(), {batch, page_table.extent(1)});
  expect_shape("decode_attention", "lengths", lengths.shape(), {batch});
  expect_heads(heads, kv_heads, width);
  if (q.size() == 0) return sequence({});

  const std::int64_t group = heads / kv_heads;
  const int tile_width = width <= 64 ? 64 : widest_decode_head;
  const std::int64_t splits = decode_splits(q.device(), batch * kv_heads * ceil_div(group, decode_heads),
                                            page_table.extent(1) * ceil_div(k_cache.extent(1), decode_keys),
                                            decode_keys * tile_width * detail::size_of(detail::dtype_of<T>));
  auto means = temporary<float>(q.device(), {batch, splits, heads, width});
  auto log_totals = temporary<float>(q.device(), {batch, splits, heads});
  const double log2_scale = scale.value_or(1 / std::sqrt(static_cast<double>(width))) * std::numbers::log2e;
  const auto attend = [&](const auto& kernel) {
    return launch(kernel, partition(means.reshape({batch, splits, kv_heads, group, width})),
                  partition(log_totals.reshape({batch, splits, kv_heads, group})),
                  q.reshape({batch, kv_heads, group, width}), k_cache.permute({0, 2, 1, 3}),
                  v_cache.permute({0, 2, 1, 3}), page_table, lengths, log2_scale)
        .with(decode_options);
  };
  return (tile_width == 64 ? attend(decode_attention_kernel<T, 64>)
                           : attend(decode_attention_kernel<T, widest_decode_head>))
      .then(join_attention(writable(o), means, log_totals));
}

}  // namespace kernels
}  // namespace safetile
