#include "ir/passes/optimize.hpp"

#include "ir/passes/bind_partitions.hpp"
#include "ir/passes/expand_math.hpp"
#include "ir/passes/prove_bounds.hpp"
#include "ir/passes/remove_checks.hpp"
#include "ir/passes/rewrite_counters.hpp"
#include "ir/passes/simplify.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::ir {

Function optimize(Function function, const Specialization& specialization) {
  if (!specialization.checked) remove_checks(function);
  simplify(function);
  rewrite_counters(function);
  bind_partitions(function, specialization);
  simplify(function);
  verify(function, "bind_partitions");
  // The second round sees through the minimums and clamps that the first removed.
  for (int round = 0; round < 2; ++round) {
    prove_bounds(function, specialization);
    simplify(function);
  }
  verify(function, "prove_bounds");
  expand_math(function);
  simplify(function);
  verify(function, "expand_math");
  return function;
}

}  // namespace safetile::detail::ir
