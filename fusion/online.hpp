// Rewrites chained reductions so that they all run in one pass. A sum that needs the result of another reduction of the
// same length uses that one's value so far, and mends its total whenever the value moves.
#pragma once

#include "fusion/formula.hpp"

namespace safetile::detail::fusion {

struct OnlineForm {
  Exprs formulas;
  int rewritten_sums = 0;
};

/// The result rounds differently, and may no longer be substituted into.
OnlineForm make_online(Formulas& formulas, const Exprs& roots);

}  // namespace safetile::detail::fusion
