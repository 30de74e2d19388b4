// Ownership that depends on data. A placed Mut adds two parameters to its kernel: the caller's data, and a table.
//
// | kind          | table                                                                                          |
// | window        | no elements, and the shape [length, 0]; each program checks the position for itself            |
// | indices       | a copy of the indices, then the verdict on them                                                |
// | segments      | a copy of the offsets, then the verdict on them                                                |
// | segment_tiles | [TileField, program]; a program with no tile has -1 - verdict for its segment                  |
//
// A table is private to its launch, so no other thread's work can change what was checked before it is used.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/builder.hpp"

namespace safetile::detail::ir {

/// The worst fault that checking found.
struct Verdict {
  static constexpr int accepted = 0;
  static constexpr int disordered = 1;  ///< An index repeats, or an offset descends.
  static constexpr int outside = 2;
};

/// The rows of a table of tiles.
struct TileField {
  static constexpr int segment = 0;
  static constexpr int begin = 1;
  static constexpr int end = 2;
  static constexpr int origin = 3;
  static constexpr int count = 4;
};

/// Where one program stands along the placed axis of a Mut. All are scalars.
struct Place {
  /// Its window or segment, inside the tensor whatever the table holds; or else all entries of the list of indices.
  Value begin = no_value;
  Value end = no_value;
  Value extent = no_value;  ///< What Mut::extent answers.
  Value segment = no_value;
  Value origin = no_value;  ///< Of its tile in a segment.
  Value verdict = no_value;
  Value has_work = no_value;
};

/// Appends the operations that find the place of each placed Mut, by its number.
std::map<int, Place> read_places(Builder& builder);

/// The kernel for `parameters`, which are its own, with placements, and then those that these add. It reports a bad
/// verdict, and runs the traced body only in programs that have work. bind_partitions then maps the coordinates.
Function with_placements(Function traced, const std::vector<Parameter>& parameters);

/// "position", "indices" or "offsets".
const char* source_name(PlacementKind kind);

}  // namespace safetile::detail::ir
