#pragma once

#include <safetile/kernels/detail/arguments.hpp>

#include <cstddef>
#include <utility>

namespace safetile::detail::library {

template <class T, int... E>
struct CopyRows {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a kernel takes its parameters by value.
  void operator()(Mut<T, E...> to, Ref<T, (E * 0 + dyn)...> from) const { to.store(from.load_like(to)); }
};

template <class T, int... E>
const Kernel<CopyRows<T, E...>> copy_rows_kernel{"copy_rows", {}};

/// Writes `rows` to all that a partition shows, in tiles over the last two axes.
template <class T, int Rank>
Op<> copy_rows(PlacedPartition<T, Rank> to, const View<const T, Rank>& rows) {
  if constexpr (Rank == 1) {
    return launch(copy_rows_kernel<T, 256>, std::move(to), rows);
  } else {
    return [&]<int... Outer>(std::integer_sequence<int, Outer...>) {
      return launch(copy_rows_kernel<T, (Outer * 0 + 1)..., 8, 128>, std::move(to), rows);
    }(std::make_integer_sequence<int, Rank - 2>{});
  }
}

}  // namespace safetile::detail::library
