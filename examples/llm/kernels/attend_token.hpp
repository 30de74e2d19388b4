// Attention of the newest token. The slots of each kv head are dealt round among several programs, so all have equal
// work at any length. Each owns its slots, so the one that holds the new position can append to the cache in the same
// launch. A second launch weighs their results together.
#pragma once

#include <cstdint>

#include "examples/llm/kernels/heads.hpp"

namespace llm {

inline constexpr int most_grouped_heads = 16;
inline constexpr int most_parts = 32;

// The Muts start with the kv head and the part. The caches are then [slots of the part, d]; position p is slot
// p / parts of part p % parts. `log_totals` has log2 of each softmax's denominator.
template <class T, int Keys, int Width>
const st::Kernel attend_token{
    "attend_token",
    [](st::Mut<float, 1, 1, most_grouped_heads, Width> means, st::Mut<float, 1, 1, most_grouped_heads> log_totals,
       st::Mut<T, 1, 1, dyn, dyn> key_cache, st::Mut<T, 1, 1, dyn, dyn> value_cache, st::Ref<float, dyn, dyn, dyn> q,
       st::Ref<float, dyn, dyn, dyn> k, st::Ref<float, dyn, dyn, dyn> v, st::Ref<T, dyn> q_norm, st::Ref<T, dyn> k_norm,
       st::Ref<float, dyn, dyn, dyn> turns, st::Ref<std::int32_t, 1> positions, st::Scalar<float> epsilon,
       st::Scalar<float> log2_scale) {
  constexpr int heads = most_grouped_heads;
  const st::Index head = means.index(0);
  // All that the first tile needs is asked for before any of it is used, so that the waits overlap.
  const auto position = st::cast<std::uint32_t>(positions.at(0));
  const auto plain_queries = st::load_tile<heads, Width>(q[head], {0, 0});
  const auto plain_key = st::load_tile<1, Width>(k[head], {0, 0});
  const auto plain_value = st::load_tile<1, Width>(v[head], {0, 0});
  const HeadNorm<T, Width> normalize_query(q_norm);
  const HeadNorm<T, Width> normalize_key(k_norm);
  const Rotation<Width> rotate(turns[st::cast<std::int64_t>(position)]);
  const auto part = st::cast<std::uint32_t>(means.index(1));
  const auto parts = st::cast<std::uint32_t>(means.extent(1));
  const auto filled = st::cast<std::int64_t>((position + parts - 1 - part) / parts);
  const auto load = [&](const st::Mut<T, 1, 1, dyn, dyn>& cache, const st::Index& tile) {
    return st::load_tile<Keys, Width>(cache[0][0].slice(0, 0, filled), {tile, 0});
  };
  const auto first_keys = load(key_cache, 0);
  const auto first_values = load(value_cache, 0);

  const auto queries = st::cast<T>(rotate(normalize_query(plain_queries, epsilon)));
  // With a copy beside each query, the key is worked on by the threads that will need it.
  const auto key = st::cast<T>(rotate(normalize_key(st::broadcast<heads, Width>(plain_key), epsilon)));
  const auto value = st::cast<T>(plain_value);
  // The program that appends the new token starts its sums with it.
  const auto appends = position % parts == part;
  RunningAttention<heads, Width> running;
  const auto own_score = st::reduce_sum<1>(st::cast<float>(queries) * st::cast<float>(key)) * log2_scale;
  running.top = st::where(appends, own_score, running.top);
  running.total = st::where(appends, 1, running.total);
  running.sum = st::where(appends, st::cast<float>(value), running.sum);
  const auto add = [&](const st::Index& tile, const auto& keys, const auto& values) {
    const auto scores = st::mma(queries, st::transpose(keys), 0) * log2_scale;
    running.add(st::where(tile * Keys + st::iota<Keys>() < filled, scores, minus_infinity), values);
  };
  add(0, first_keys, first_values);
  for (const auto tile : st::range(1, st::ceil_div(filled, Keys))) {
    const auto keys = load(key_cache, tile);
    add(tile, keys, load(value_cache, tile));
  }
  means.store(running.sum * st::where(running.total == 0, 0, st::fast::recip(running.total)));
  log_totals.store(st::reshape<heads>(running.top + st::fast::log2(running.total)));
  st::store_at(key_cache[0][0], {filled, 0}, key, st::mask(appends && st::reshape<heads, 1>(st::iota<heads>()) == 0));
  st::store_at(value_cache[0][0], {filled, 0}, value, st::mask(appends));
}};

// `means` is [heads, parts, d], and `log_totals` [heads, parts].
template <class T>
const st::Kernel join_parts{
    "join_parts", [](st::Mut<T, 1, 32> y, st::Ref<float, dyn, dyn, dyn> means, st::Ref<float, dyn, dyn> log_totals) {
  st::require(means.extent(1) <= most_parts, "the parts must fit in one tile");
  const auto parts = st::load_tile<most_parts, 32>(means[y.index(0)], {0, y.index(1)});
  const auto logs =
      st::reshape<most_parts, 1>(st::load_tile<most_parts>(log_totals[y.index(0)], {0}, st::pad(minus_infinity)));
  const auto weights = st::fast::exp2(logs - st::reduce_max<0>(logs));
  y.store(st::cast<T>(st::fast::divide(st::reduce_sum<0>(parts * weights), st::reduce_sum<0>(weights))));
}};

}  // namespace llm
