// The steps from one thread's statements to a tile program, in the order in which lift.cpp runs them. Each has a file.
#pragma once

#include "translate/lift/ir/kernel.hpp"

namespace safetile::detail::port::lifter {

/// Propagates constants and copies, inlines temporaries, and removes dead code, until nothing changes.
void simplify(Kernel& kernel);
void remove_dead_code(Kernel& kernel);

/// Turns `return`, `break` and `continue` into branches and flags.
void remove_exits(Kernel& kernel);

/// Turns a private array whose indices are all constants into variables.
void split_arrays(Kernel& kernel);

/// Declares a variable anew where it is given a value that no other path sees, so that most are never assigned.
void split_variables(Kernel& kernel);

/// Later steps read `unsigned i < int n` as a comparison of whole numbers, which needs n not to be negative.
void require_unsigned_sizes(Kernel& kernel);

/// Finds the loops that count, and gives the variables that advance with them a closed form.
void find_loops(Kernel& kernel);

/// Cuts the operands of `__mul24` and `__umul24` to 24 bits, except the sizes and indices that an address is made of.
void resolve_24_bit_products(Kernel& kernel);

/// Computes what derives from thread and loop indices in i64, as tile programs do, wherever that gives the same value.
/// What may have wrapped gets a `wrapping_cast` before anything but a sum, a product or an address uses it.
void widen_indices(Kernel& kernel);

/// Decides the comparisons that the ranges of their operands decide.
void fold_by_ranges(Kernel& kernel);

/// Refuses what has no meaning when a block's threads run in lockstep, and fixes the width of each shuffle.
void check_lockstep(Kernel& kernel);

/// Sizes `extern __shared__` by what the launch gives, or else by what the kernel writes. Gives its bytes.
std::int64_t size_dynamic_shared(Kernel& kernel, std::optional<std::int64_t> launch_bytes);

/// Gives all lanes of a counted loop the same turns, with a branch for those that have fewer.
void align_loops(Kernel& kernel);

/// Replaces shuffle ladders and trees in shared memory with reductions.
void raise_reductions(Kernel& kernel);

/// Keeps in a variable the element of a tensor that a loop updates in every turn.
void promote_accumulators(Kernel& kernel);

/// Makes the grid the kernel's own index space: grid-stride loops become more programs, and threads that do not
/// cooperate lose their blocks. If `splits_indices`, an index that is divided into digits gets an axis for each.
void recast_grid(Kernel& kernel, bool splits_indices);

/// Chooses how many of the threads that do not cooperate make one program.
void choose_tiles(Kernel& kernel);
void set_lanes(Kernel& kernel, int axis, int lanes);

/// Replaces a loop that sums products of a row and a column with `mma`.
void raise_products(Kernel& kernel, bool tensor_cores);

/// Where each thread walks along a row of its own, spreads that row over lanes instead.
void spread_row_loops(Kernel& kernel);

/// Runs what one thread does for its block on scalars.
void hoist_single_lanes(Kernel& kernel);

/// Turns the branches and loops in which lanes differ into masks, and drops barriers.
void predicate(Kernel& kernel);

/// Turns a shared array in which each thread keeps to its own element into a variable.
void privatize_shared_arrays(Kernel& kernel);

/// Proves which part of each tensor a program writes, cuts views to match, and rewrites accesses in their coordinates.
/// Gives the tensors that had to become Atomic for want of a proof.
std::vector<int> assign_ownership(Kernel& kernel);

/// Lets a loop count its turns, where it would otherwise divide its counter by its step.
void count_tiles(Kernel& kernel);

/// Marks the loops that must run while the port is traced.
void mark_unrolled_loops(Kernel& kernel);

/// Names the indices and masks that are used more than once, and turns assertions on sizes into requirements.
void name_repeats(Kernel& kernel);

}  // namespace safetile::detail::port::lifter
