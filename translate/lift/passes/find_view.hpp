// Writes the indices of a buffer's accesses as sums of digits times strides, which gives the view that they live in.
// For a buffer that is written, it then proves that each program keeps to its own tile of that view.
#pragma once

#include "translate/lift/ir/algebra.hpp"
#include "translate/lift/ir/sites.hpp"

namespace safetile::detail::port::lifter {

struct View {
  std::vector<ViewAxis> axes;
  Expr offset;
  bool is_exact = false;  ///< The kernel reaches each end of it.
  bool must_fit = false;  ///< It reaches the last row at least.
  /// For each index, its coordinates in the whole view.
  std::map<Polynomial, std::vector<Polynomial>> coordinates;
  std::vector<Requirement> requirements;
  bool is_checked_at_run_time = false;  ///< Some coordinate has no bound that could be proved or required.
};

/// The view in which loads are rectangles that the host can check, if there is one.
std::optional<View> find_read_view(const Kernel& kernel, Algebra& algebra, const std::vector<Site>& sites);

std::optional<View> find_owned_view(const Kernel& kernel, Algebra& algebra, const std::vector<Site>& sites);

}  // namespace safetile::detail::port::lifter
