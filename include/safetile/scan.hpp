// Running sums and their kin along one axis.
#pragma once

#include <safetile/detail/fold.hpp>

#include <tuple>
#include <utility>

namespace safetile {

/// As in `st::scan_sum<1>(x, {.exclusive = true})`.
struct ScanOptions {
  bool exclusive = false;  ///< Each result leaves out its own element, so the first is the identity.
  bool reverse = false;    ///< From the last element to the first, as if flipped before and after.
};

namespace detail {

template <int Axis, int... S>
trace::Fold scan_along(ScanOptions options) {
  check_axis<Axis, sizeof...(S)>();
  return {Opcode::scan, Axis, options.exclusive, options.reverse};
}

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAFETILE_SCAN(name, combiner, Result)                                                                         \
  template <int Axis, class T, int... S>                                                                              \
  auto name(const Tile<T, S...>& x, ScanOptions options = {}, detail::Location location = detail::Location::here()) { \
    return detail::fold_by<Tile<Result, S...>, detail::Accepts::numbers>(                                             \
        detail::Opcode::combiner, detail::scan_along<Axis, S...>(options), x, location);                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

// The sums and products of a narrow float are floats.
SAFETILE_SCAN(scan_sum, add, detail::Computed<T>)
SAFETILE_SCAN(scan_product, mul, detail::Computed<T>)
// These two give NaN from the first NaN on.
SAFETILE_SCAN(scan_max, max, T)
SAFETILE_SCAN(scan_min, min, T)

#undef SAFETILE_SCAN

/// Scans by `combine(earlier, later)`, an associative lambda on scalars for which `identity` changes nothing.
/// Narrow floats are combined, and returned, as float.
template <int Axis, class T, int... S, class Identity, class Combine>
auto scan(const Tile<T, S...>& x, Identity identity, Combine combine, ScanOptions options = {},
          detail::Location location = detail::Location::here()) {
  return detail::fold_tile<detail::ShapeOf<S...>>(detail::scan_along<Axis, S...>(options), x, identity, combine,
                                                  location);
}

/// The same over a tuple of tiles of one shape: `combine(earlier..., later...)` returns a tuple, and so does this.
template <int Axis, class T, int... S, class... Rest, class Identities, class Combine>
auto scan(const std::tuple<Tile<T, S...>, Rest...>& tiles, Identities identities, Combine combine,
          ScanOptions options = {}, detail::Location location = detail::Location::here()) {
  return detail::fold_tiles<detail::ShapeOf<S...>, Tile<T, S...>>(detail::scan_along<Axis, S...>(options), tiles,
                                                                  identities, combine,
                                                                  std::index_sequence_for<T, Rest...>{}, location);
}

}  // namespace safetile
