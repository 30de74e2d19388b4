// Whether two strided sets of addresses meet is a bounded linear Diophantine equation.
#pragma once

#include <cstdint>
#include <span>

namespace safetile::detail {

/// `stride` times any count from 0 to `most`. Both are at least 1.
struct Term {
  std::int64_t stride = 0;
  std::int64_t most = 0;

  friend bool operator==(const Term&, const Term&) = default;
};

/// Whether one value of each term, in descending order of stride, can add up to `target`.
///
/// The problem is NP-hard, so past a fixed amount of work the answer is true. That work is enough, at any extents, for
/// terms that come from two slices or permutations of one tensor.
bool may_sum_to(std::span<const Term> terms, std::int64_t target);

}  // namespace safetile::detail
