// One argument of a generated kernel: where its elements lie among guard bytes, and how its results are compared.
#pragma once

#include <safetile/detail/layout.hpp>
#include <safetile/detail/parameter.hpp>

#include <cstddef>
#include <string>
#include <vector>

#include "tests/fuzz/random.hpp"

namespace safetile::detail::fuzz {

using Bytes = std::vector<std::byte>;

/// The largest magnitude of a small whole number, which every float type holds exactly.
inline constexpr int small_limit = 3;

/// How well a float must match the reference. Any NaN matches any other; integers always match exactly.
enum class Match : std::uint8_t {
  bits,
  value,  ///< -0 matches +0, as the order of a sum decides between them.
  roughly,
};

struct Buffer {
  Parameter parameter;
  Layout layout{};
  PartitionMap partition{};
  std::int64_t storage_elements = 0;
  /// It holds small whole numbers, and not the whole range of its type.
  bool small = false;
  Match match = Match::bits;
  Bits scalar = 0;

  /// Chooses strides and an offset. An aligned buffer suits the widest accesses and the copy engines.
  void place(Random& random, const std::vector<std::int64_t>& extents, bool aligned);
  /// The whole storage. The guards are as random as the elements, so a stray read shows too.
  Bytes contents(std::uint64_t seed) const;
  /// Empty if the two storages match.
  std::string difference(const Bytes& actual, const Bytes& expected) const;
  std::string describe() const;
};

/// Any value of the type, with a liking for the ones at its edges.
Bits random_element(Random& random, DType dtype);
/// The nearest value of the type.
Bits encode(DType dtype, double value);

}  // namespace safetile::detail::fuzz
