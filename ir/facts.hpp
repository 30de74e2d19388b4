// What is known of each integer value: its range, a power of two that divides it, and its affine form.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::ir {

__extension__ using Wide = __int128;

/// Inclusive bounds. For a tile they hold for every element.
struct Interval {
  Wide min = 0;
  Wide max = 0;

  static Interval of(DType type);
  bool is_within(const Interval& other) const { return min >= other.min && max <= other.max; }
};

class Facts {
 public:
  /// For a function whose partitions are bound. Values made later have no facts.
  Facts(const Function& function, const Specialization& specialization);

  Interval interval(Value value) const { return entries_[value].interval; }
  /// The largest power of two, up to 2^30, known to divide the value.
  std::int64_t divisor(Value value) const { return entries_[value].divisor; }
  /// Whether a + margin <= b, element by element, in exact arithmetic.
  bool proves_at_most(Value a, std::int64_t margin, Value b) const;

 private:
  // constant + the sum of coefficient x value, exactly. Its values are scalars, so shapes cannot confuse them.
  struct Affine {
    std::map<Value, Wide> terms;
    Interval rest;
  };
  struct Entry {
    Interval interval;
    std::int64_t divisor = 1;
    Affine affine;
    Values upper_bounds{};   // It exceeds none of these.
    Values choices{};        // It equals one of these.
    Value limit = no_value;  // It is below this.
  };

  void analyse(const Block& block);
  void analyse(const Op& op);
  Interval leaf_interval(const Op& op) const;
  Interval elementwise_interval(const Op& op) const;
  std::int64_t find_divisor(const Op& op) const;
  void set_opaque(Value value, Interval interval);
  bool always_at_most(Value a, std::int64_t margin, Value b, int depth) const;
  Interval bounds(const Affine& affine) const;
  static Affine combine(Affine a, const Affine& b, Wide factor);

  const Function& function_;
  const Specialization& specialization_;
  std::vector<Entry> entries_;
};

}  // namespace safetile::detail::ir
