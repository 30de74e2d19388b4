#pragma once

#include <safetile/kernels/detail/rows.hpp>

namespace safetile {
namespace detail::library {

template <class Y, int Rows, int Width, class T>
Tile<Computed<Y>, Rows, Width> load_terms(const Ref<T, dyn, dyn>& x, const Index& piece) {
  return cast<Computed<Y>>(load_tile<Rows, Width>(x, {program_id(0), piece}));
}

template <class Y, class T, int Rows, int Width>
const Kernel cumulative_sum_kernel{"cumulative_sum", [](Mut<Y, Rows, dyn> y, Ref<T, dyn, dyn> x) {
  store_tile(y, {0, 0}, cast<Y>(scan_sum<1>(load_terms<Y, Rows, Width>(x, 0))));
}};

template <class Y, class T>
const Kernel long_cumulative_sum_kernel{"cumulative_sum", [](Mut<Y, 1, dyn> y, Ref<T, dyn, dyn> x) {
  Tile<Computed<Y>, 1, 1> before = 0;
  for (const auto piece : range(ceil_div(x.extent(1), row_piece))) {
    const auto values = load_terms<Y, 1, row_piece>(x, piece);
    store_tile(y, {0, piece}, cast<Y>(before + scan_sum<1>(values)));
    before += reduce_sum<1>(values);
  }
}};

template <class C, class T>
const Kernel piece_totals_kernel{"cumulative_sum", [](Mut<C, 1, 1> totals, Ref<T, dyn, dyn> x) {
  totals.store(reduce_sum<1>(load_terms<C, 1, row_piece>(x, totals.index(1))));
}};

template <class Y, class T>
const Kernel piece_cumulative_sum_kernel{
    "cumulative_sum", [](Mut<Y, 1, row_piece> y, Ref<T, dyn, dyn> x, Ref<Computed<Y>, dyn, dyn> running_totals) {
  const auto before = load_tile<1, 1>(running_totals, {y.index(0), y.index(1) - 1});
  y.store(cast<Y>(before + scan_sum<1>(load_terms<Y, 1, row_piece>(x, y.index(1)))));
}};

/// No program may wait for another, so the pieces learn what lies before them from two earlier launches.
template <class Y, class T>
Op<> cumulative_sum_by_pieces(const View<Y, 2>& y, const View<const T, 2>& x) {
  using C = Computed<Y>;
  auto totals = temporary<C>(x.device(), {x.extent(0), ceil_div(x.extent(1), row_piece)});
  auto running_totals = temporary<C>(x.device(), totals.shape());
  return launch(piece_totals_kernel<C, T>, partition(totals), x)
      .then(launch(long_cumulative_sum_kernel<C, C>, partition(running_totals), totals).with(long_row_options))
      .then(launch(piece_cumulative_sum_kernel<Y, T>, partition(y), x, running_totals).with(long_row_options));
}

}  // namespace detail::library

namespace kernels {

/// y[..., i] = x[..., 0] + ... + x[..., i], added up in y's type, or in float if that is narrower.
template <class Y, class X>
Op<> cumulative_sum(Y&& y, const X& x) {
  using namespace detail::library;
  using Sum = ElementIn<Y>;
  using T = ElementIn<X>;
  expect_shape("cumulative_sum", "y", y.shape(), x.shape());
  const auto to = as_rows(writable(y));
  const auto from = as_rows(readable(x));
  if (has_few_long_rows(from)) return cumulative_sum_by_pieces(to, from);
  return by_row_width(from.extent(1), [&]<int Rows, int Width> {
    return launch(cumulative_sum_kernel<Sum, T, Rows, Width>, partition(to), from);
  }, [&] { return launch(long_cumulative_sum_kernel<Sum, T>, partition(to), from).with(long_row_options); });
}

}  // namespace kernels
}  // namespace safetile
