// Compares a buffer that a port left with what the original would have. The GPU test program holds a copy of this file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "translate/verify/numbers.hpp"

namespace safetile::detail::port {

enum class Certainty : std::uint8_t {
  certain,
  fragile,    ///< Rounding could change it altogether, but seldom does.
  any_order,  ///< These are the same numbers in whatever order threads run, but in other places.
  undecided,
};

/// A number that the original wrote.
struct Check {
  std::int64_t offset = 0;
  Type type = Type::f32;
  Certainty certainty = Certainty::certain;
  double tolerance = 0;
  std::uint64_t bits = 0;
};

struct Match {
  std::optional<Check> wrong;  ///< The first that was certain and differs.
  std::uint64_t found = 0;     ///< In its place, or in its place in sorted order.
  std::int64_t wrong_count = 0;
  std::optional<std::int64_t> stray_byte;  ///< The first that changed, and that the original did not write.
  std::int64_t stray_bytes = 0;
  bool has_too_many_fragile_misses = false;
};

/// `found` is consumed.
inline Match match(std::span<const Check> checks, std::span<const std::uint8_t> before, std::span<std::uint8_t> found) {
  Match result;
  std::int64_t fragile = 0;
  std::int64_t fragile_misses = 0;
  std::vector<Check> expected_set;
  std::vector<Check> found_set;
  const auto compare = [&](const Check& check, std::uint64_t bits) {
    if (is_close(check.type, check.bits, bits, check.tolerance)) return;
    if (check.certainty == Certainty::fragile) {
      ++fragile_misses;
    } else if (result.wrong_count++ == 0) {
      result.wrong = check;
      result.found = bits;
    }
  };
  for (const Check& check : checks) {
    const int size = size_of(check.type);
    const std::uint64_t bits = load_bits(&found[check.offset], size);
    std::copy_n(&before[check.offset], size, &found[check.offset]);
    if (check.certainty == Certainty::fragile) ++fragile;
    if (check.certainty == Certainty::any_order) {
      expected_set.push_back(check);
      found_set.emplace_back(check).bits = bits;
    } else if (check.certainty != Certainty::undecided) {
      compare(check, bits);
    }
  }
  const auto precedes = [](const Check& a, const Check& b) {
    return a.type != b.type ? a.type < b.type : a.bits < b.bits;
  };
  std::sort(expected_set.begin(), expected_set.end(), precedes);
  std::sort(found_set.begin(), found_set.end(), precedes);
  for (std::size_t i = 0; i < expected_set.size(); ++i) compare(expected_set[i], found_set[i].bits);
  result.has_too_many_fragile_misses = fragile_misses * 10 > fragile;

  if (before.empty() || std::memcmp(before.data(), found.data(), before.size()) == 0) return result;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] != found[i] && result.stray_bytes++ == 0) result.stray_byte = i;
  }
  return result;
}

}  // namespace safetile::detail::port
