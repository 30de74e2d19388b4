// The banks of AMD's shared memory as data, and the swizzle that keeps a tile's accesses from meeting in one.
#pragma once

#include <vector>

#include "backends/gpu/layout/shared_layout.hpp"
#include "backends/gpu/target.hpp"

namespace safetile::detail::gpu {

/// How one instruction is served. Lanes conflict only within a phase.
struct Banks {
  int count = 0;  ///< Each is a word wide.
  /// Two lanes share a phase if their numbers differ by the xor of some of these.
  std::vector<int> phase;
};

Banks banks_of(Architecture architecture, bool writes, int lane_bytes);
/// The bytes that all banks cover once.
inline int bank_row_of(Architecture architecture) {
  return banks_of(architecture, false, word_bytes).count * word_bytes;
}

/// What one instruction moves between a shared tile and registers.
struct AccessPattern {
  Bases group;    ///< The register bits that it covers, in the order of its registers.
  Bases threads;  ///< What the bits of a thread's number add to the address that it gives.
  bool writes = false;
  bool transposes = false;
};

/// Whether Code::load_matrix can read across the rows of such elements.
bool has_transposing_reads(Architecture architecture, int element_bytes);
/// The widest instruction that the two layouts allow.
AccessPattern find_pattern(Architecture architecture, const SharedLayout& shared, const Layout& layout, bool writes);

/// The places of `shared`, with the flips that leave its writer and readers the fewest conflicts, and no narrower
/// accesses.
SharedLayout solve_swizzle(Architecture architecture, const SharedLayout& shared, const Layout& writer,
                           const std::vector<Layout>& readers);

}  // namespace safetile::detail::gpu
