#pragma once

#include <safetile/kernels/detail/rows.hpp>

namespace safetile {
namespace detail::library {

template <class C, int Rows, class T, class I>
void store_losses(const Mut<C, Rows>& losses, const Ref<T, dyn, dyn>& logits, const Tile<I, Rows>& labels,
                  const ExpSum<C, Rows>& row) {
  const auto rows = losses.index(0) * Rows + iota<Rows>();
  const auto chosen = gather(logits, {rows, cast<std::int64_t>(labels)}, mask(losses.valid()));
  losses.store(reshape<Rows>(log(row.sum)) + (reshape<Rows>(row.shift) - cast<C>(chosen)));
}

// Both read the labels first, so that they have arrived by the time that they are needed.
template <class T, class I, int Rows, int Width>
const Kernel cross_entropy_kernel{"cross_entropy",
                                  [](Mut<Computed<T>, Rows> losses, Ref<T, dyn, dyn> logits, Ref<I, dyn> labels) {
  const auto own_labels = labels.load_like(losses);
  const auto values = load_rows<Rows, Width>(logits, 0, minus_infinity);
  const auto largest = reduce_max<1>(values);
  store_losses(losses, logits, own_labels, {largest, reduce_sum<1>(exp_for<T>(values - largest))});
}};

template <class T, class I>
const Kernel long_cross_entropy_kernel{"cross_entropy",
                                       [](Mut<Computed<T>, 1> losses, Ref<T, dyn, dyn> logits, Ref<I, dyn> labels) {
  const auto own_labels = labels.load_like(losses);
  store_losses(losses, logits, own_labels, exp_sum_in_pieces(logits));
}};

}  // namespace detail::library

namespace kernels {

/// losses[i] = -log(softmax(logits[i])[labels[i]]), in float, or double for double logits.
template <class Losses, class Logits, class Labels>
Op<> cross_entropy(Losses&& losses, const Logits& logits, const Labels& labels) {
  using namespace detail::library;
  using T = ElementIn<Logits>;
  using I = ElementIn<Labels>;
  static_assert(rank_of<Losses> == 1 && rank_of<Logits> == 2 && rank_of<Labels> == 1,
                "pass a matrix of logits, and one loss and one label for each row");
  expect_shape("cross_entropy", "losses", losses.shape(), {logits.extent(0)});
  expect_shape("cross_entropy", "labels", labels.shape(), {logits.extent(0)});
  const auto to = writable(losses);
  return by_row_width(logits.extent(1), [&]<int Rows, int Width> {
    return launch(cross_entropy_kernel<T, I, Rows, Width>, partition(to), logits, labels);
  }, [&] { return launch(long_cross_entropy_kernel<T, I>, partition(to), logits, labels); });
}

}  // namespace kernels
}  // namespace safetile
