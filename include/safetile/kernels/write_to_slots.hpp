#pragma once

#include <safetile/kernels/detail/copy_rows.hpp>

#include <type_traits>

namespace safetile::kernels {

/// cache[slots[i]] = rows[i]. If a slot repeats or is outside the cache, nothing is written and KernelError is raised.
template <class Cache, class Rows, class Slots>
Op<> write_to_slots(Cache&& cache, const Rows& rows, const Slots& slots) {
  using namespace detail::library;
  static_assert(rank_of<Cache> == rank_of<Rows> && std::is_same_v<ElementIn<Cache>, ElementIn<Rows>>,
                "give the cache and the rows one element type and one rank; view a paged cache as [slots, ...]");
  auto wanted = cache.shape();
  wanted[0] = slots.size();
  expect_shape("write_to_slots", "rows", rows.shape(), wanted);
  return copy_rows(partition(writable(cache)).at(slots), readable(rows));
}

}  // namespace safetile::kernels
