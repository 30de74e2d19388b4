// Recognises kernels that are written thread by thread: small tiles, whose elements each have their own addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// The most threads in a block.
inline constexpr int most_lanes = 1024;

class LaneProfile {
 public:
  explicit LaneProfile(const Function& function);

  /// The shape of its lanes, if a kernel with this Options::warps should give each a thread of its own. It must have
  /// no product, and reach memory by index; where the warps are not given, by index alone.
  std::optional<Shape> lanes(int warps) const;
  /// Whether a Scalar is a stride in the indices of several gathers or scatters, which may be neighbours.
  bool is_stride(int parameter) const { return strides_.contains(parameter); }

 private:
  void find_strides(const Function& function);

  Shape indexed_;
  std::int64_t largest_block_ = 1;
  bool has_product_ = false;
  std::set<int> strides_;
};

}  // namespace safetile::detail::ir
