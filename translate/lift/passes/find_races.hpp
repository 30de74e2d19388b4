// Looks for two accesses that race, by running a few blocks on sample sizes with the data left unknown.
#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

/// Throws a Refusal with both accesses if threads of one block race, with no barrier between them.
void refuse_races_within_blocks(const Kernel& kernel);

/// The same for threads of different blocks, on one buffer.
void refuse_races_between_blocks(const Kernel& kernel, int buffer);

}  // namespace safetile::detail::port::lifter
