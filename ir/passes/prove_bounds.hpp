// Removes the comparisons, masks and checks that ranges and affine forms prove, so that safety costs nothing there.
#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::ir {

void prove_bounds(Function& function, const Specialization& specialization);

}  // namespace safetile::detail::ir
