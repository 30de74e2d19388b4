#pragma once

#include <safetile/kernels/detail/rows.hpp>

namespace safetile {
namespace detail::library {

template <class T, class I, int Rows, int Width>
const Kernel embedding_kernel{"embedding", [](Mut<T, Rows, Width> y, Ref<T, dyn, dyn> table, Ref<I, dyn> ids) {
  const auto rows = broadcast<Rows, Width>(reshape<Rows, 1>(cast<std::int64_t>(load_tile<Rows>(ids, {y.index(0)}))));
  const auto columns = broadcast<Rows, Width>(y.index(1) * Width + iota<Width>());
  y.store(gather(table, {rows, columns}, mask(y.valid())));
}};

}  // namespace detail::library

namespace kernels {

/// Row i of y is row ids[i] of the table. An id outside the table raises KernelError.
template <class Y, class Table, class Ids>
Op<> embedding(Y&& y, const Table& table, const Ids& ids) {
  using namespace detail::library;
  using T = ElementIn<Table>;
  using I = ElementIn<Ids>;
  static_assert(rank_of<Table> == 2 && rank_of<Y> == rank_of<Ids> + 1,
                "pass a matrix as the table, and give y one axis more than ids");
  auto wanted = y.shape();
  for (int axis = 0; axis < rank_of<Ids>; ++axis) wanted[axis] = ids.extent(axis);
  wanted.back() = table.extent(1);
  expect_shape("embedding", "y", y.shape(), wanted);
  const auto to = as_rows(writable(y));
  const auto flat = readable(ids).reshape({ids.size()});
  if (table.extent(1) <= 64) return launch(embedding_kernel<T, I, 64, 64>, partition(to), table, flat);
  return launch(embedding_kernel<T, I, 16, 256>, partition(to), table, flat).with({.warps = 8});
}

}  // namespace kernels
}  // namespace safetile
