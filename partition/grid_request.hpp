#pragma once

#include <cstdint>
#include <vector>

namespace safetile::detail {

/// The grid that the caller asked for.
struct GridRequest {
  std::vector<std::int64_t> extents;
  /// From Op::programs: it may be larger than the tiles of a Mut need, or empty.
  bool allows_spare_programs = false;

  friend bool operator==(const GridRequest&, const GridRequest&) = default;
};

}  // namespace safetile::detail
