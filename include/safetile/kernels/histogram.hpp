#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <algorithm>
#include <cstdint>

namespace safetile {
namespace detail::library {

inline constexpr int histogram_tile = 4096;

// Counts in a tile of its own, so that each bin takes one atomic from each program.
template <class Count, class V, int Bins>
const Kernel histogram_kernel{"histogram", [](Atomic<Count, dyn> counts, Ref<V, dyn> values, Index programs) {
  Tile<std::uint32_t, Bins> local = 0;
  for (const auto tile : range(program_id(0), ceil_div(values.extent(0), histogram_tile), programs)) {
    const auto bins = load_tile<histogram_tile>(values, {tile});
    local = scatter_add(local, {bins}, 1, mask(valid_tile<histogram_tile>(values, {tile})));
  }
  atomic_add(counts, {iota<Bins>()}, cast<Count>(local), mask(local != 0));
}};

template <class Count, class V>
const Kernel wide_histogram_kernel{"histogram", [](Atomic<Count, dyn> counts, Ref<V, dyn> values) {
  const Index tile = program_id(0);
  atomic_add(counts, {load_tile<1024>(values, {tile})}, 1, mask(valid_tile<1024>(values, {tile})));
}};

}  // namespace detail::library

namespace kernels {

/// counts[i] = how many of the integers in `values` equal i. A value that has no bin raises KernelError.
template <class Counts, class Values>
Op<> histogram(Counts&& counts, const Values& values) {
  using namespace detail::library;
  using Count = ElementIn<Counts>;
  using V = ElementIn<Values>;
  static_assert(rank_of<Counts> == 1, "pass a vector of counts");
  const auto to = writable(counts);
  const auto flat = readable(values).reshape({values.size()});
  const auto count_locally = [&]<int Bins> {
    // Few enough programs that their atomics are cheap, and enough that no local count can wrap.
    const std::int64_t programs = std::max(
        std::min<std::int64_t>(ceil_div(flat.size(), histogram_tile), Bins > 512 ? 512 : 1024), flat.size() >> 31);
    return launch(histogram_kernel<Count, V, Bins>, atomic(to), flat, programs).grid({programs}).with({.warps = 16});
  };
  Op<> cleared = fill(to, 0);
  if (to.size() <= 512) return std::move(cleared).then(count_locally.template operator()<512>());
  if (to.size() <= 4096) return std::move(cleared).then(count_locally.template operator()<4096>());
  return std::move(cleared).then(
      launch(wide_histogram_kernel<Count, V>, atomic(to), flat).grid({ceil_div(flat.size(), 1024)}));
}

}  // namespace kernels
}  // namespace safetile
