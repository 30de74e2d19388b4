// What accesses by index to tensors and to resident tiles have in common: their marks, addresses and runs.
#pragma once

#include <vector>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

class LaneAccess {
 public:
  LaneAccess(Context& context, const Op& op, const Layout& layout);

  /// Announces the accesses of `run`, and gives whether several threads may reach one element in them.
  bool mark(int resource, bool writes, bool commutes);

  /// The accesses that are made here as one, by address. There are none if this one is made with another.
  std::vector<const Op*> run;
  /// The first of them lies `offset` elements along the unit axis past these coordinates.
  ir::Values coordinates;
  std::int64_t offset = 0;
  /// The type in which to add up its offset in a tensor.
  DType offset_type;

 private:
  Context& context_;
  const Op& op_;
  const Layout& layout_;
};

}  // namespace safetile::detail::gpu
