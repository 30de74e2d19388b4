// How far one coordinate of an access reaches, in terms that the host can work out before the launch.
#pragma once

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/sites.hpp"

namespace safetile::detail::port::lifter {

struct Reach {
  Exprs bounds;  ///< The coordinate is less than each.
  /// Some thread gets as far as the least of them, so a tensor that is shorter was too short for the original.
  bool is_reached = true;
};

Reach reach_of(Algebra& algebra, const Polynomial& coordinate, const Site& site);

/// The least or the greatest of some invariants, without those that cannot be it.
Expr extreme(Algebra& algebra, Op op, const Exprs& values);

}  // namespace safetile::detail::port::lifter
