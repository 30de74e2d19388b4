// Causal attention of several tokens. Unlike st::kernels::attention, it also takes float.
#pragma once

#include "examples/llm/kernels/heads.hpp"

namespace llm {

/// The queries, and the keys, of a tile. Three such tiles fit the shared memory of any GPU.
template <class T>
inline constexpr int prompt_tile = 128 / sizeof(T);

// The axes are the head, the token and the feature. The queries belong to the last of the keys.
template <class T, int Width>
const st::Kernel attend_prompt{
    "attend_prompt", [](st::Mut<T, 1, prompt_tile<T>, Width> y, st::Ref<T, dyn, dyn, dyn> q,
                        st::Ref<T, dyn, dyn, dyn> k, st::Ref<T, dyn, dyn, dyn> v, st::Scalar<float> log2_scale) {
  constexpr int tile = prompt_tile<T>;
  const st::Index kv_head = y.index(0) / (q.extent(0) / k.extent(0));
  const st::Index first = k.extent(1) - q.extent(1) + y.index(1) * tile;
  const auto positions = st::reshape<tile, 1>(first + st::iota<tile>());
  const auto queries = st::load_tile<tile, Width>(q[y.index(0)], {y.index(1), 0});
  RunningAttention<tile, Width> running;
  for (const auto step : st::range(st::ceil_div(st::min(first + tile, k.extent(1)), tile))) {
    const auto scores = st::mma(queries, st::transpose(st::load_tile<tile, Width>(k[kv_head], {step, 0})), 0);
    running.add(st::where(step * tile + st::iota<tile>() <= positions, scores * log2_scale, minus_infinity),
                st::load_tile<tile, Width>(v[kv_head], {step, 0}));
  }
  y.store(st::cast<T>(running.sum * st::fast::recip(running.total)));
}};

}  // namespace llm
