// A kernel is traced once, in the coordinates of the tiles that it owns. This pass maps them to the tensor, by the
// partitions of one launch. It alone decides which elements a program can write.
#pragma once

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::ir {

void bind_partitions(Function& function, const Specialization& specialization);

}  // namespace safetile::detail::ir
