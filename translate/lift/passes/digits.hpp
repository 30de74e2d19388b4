// The strides of a buffer's indices, grouped into axes, and each index as a digit for each axis.
#pragma once

#include "translate/lift/ir/algebra.hpp"

namespace safetile::detail::port::lifter {

struct Digit {
  Polynomial stride;
  int axis = -1;          ///< The kernel's axis whose block index is part of this digit.
  std::int64_t tile = 0;  ///< By how much that index moves it.
};

struct Digits {
  std::vector<Digit> places;  ///< The outermost first.
  Polynomial offset;
  std::map<Polynomial, std::vector<Polynomial>> of;
};

/// The offset is taken from the first index. If `is_owned`, a block index belongs to one digit, which it ends.
std::optional<Digits> find_digits(const Kernel& kernel, Algebra& algebra, const std::vector<Polynomial>& indices,
                                  bool is_owned);

}  // namespace safetile::detail::port::lifter
