#pragma once

#include <safetile/kernels/detail/copy_rows.hpp>

#include <algorithm>
#include <type_traits>

namespace safetile::kernels {

/// Writes `rows` into the cache from `position` on: a number, an st::Param, or a tensor of one integer. The token axis
/// is the one along which `rows` is shorter. If they do not fit there, nothing is written and KernelError is raised.
template <class Cache, class Rows, class Position>
Op<> append_to_cache(Cache&& cache, const Rows& rows, const Position& position) {
  using namespace detail::library;
  static_assert(rank_of<Cache> == rank_of<Rows> && std::is_same_v<ElementIn<Cache>, ElementIn<Rows>>,
                "give the cache and the rows one element type and one rank");
  const auto whole = cache.shape();
  const auto part = rows.shape();
  const int axis = static_cast<int>(std::ranges::mismatch(whole, part).in1 - whole.begin()) % rank_of<Cache>;
  auto wanted = whole;
  wanted[axis] = std::min(whole[axis], part[axis]);
  if (part != wanted) {
    throw ShapeError("st::kernels::append_to_cache: the rows have shape " + shape_text(part) + " and the cache " +
                     shape_text(whole) + "; they may be shorter along the token axis, and must match on the others");
  }
  return copy_rows(partition(writable(cache)).window(axis, position, part[axis]), readable(rows));
}

}  // namespace safetile::kernels
