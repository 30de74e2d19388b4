// What is known of each lane before the launch: the integers and conditions that its position alone decides.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "backends/gpu/lanes/expressions.hpp"

namespace safetile::detail::gpu {

enum class Truth : std::uint8_t { no, unknown, yes };
/// By lane, in row-major order.
using Truths = std::vector<Truth>;

class FixedValues {
 public:
  FixedValues(const ir::Function& function, const Expressions& expressions);

  bool is_fixed(ir::Value value) const { return elements_.contains(expressions_.source(value)); }
  /// Of a fixed value, broadcast to `shape`.
  std::vector<Bits> elements(ir::Value value, const ir::Shape& shape) const;
  /// Of any condition, broadcast to `shape`.
  Truths truths(ir::Value condition, const ir::Shape& shape) const;

 private:
  Truths find_truths(const ir::Op& op) const;

  const ir::Function& function_;
  const Expressions& expressions_;
  std::map<ir::Value, std::vector<Bits>> elements_;
  std::map<ir::Value, Truths> truths_;  // Only those of which something is known.
};

}  // namespace safetile::detail::gpu
