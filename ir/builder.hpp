// The one untyped way to make IR. The tracer and every pass append through it.
#pragma once

#include <optional>
#include <vector>

#include "ir/access.hpp"
#include "ir/ir.hpp"

namespace safetile::detail::ir {

/// The shape that both broadcast to by NumPy's rule, if there is one.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

class Builder {
 public:
  explicit Builder(Function& function) : function_(function) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  Function& function() const { return function_; }
  /// A copy, since adding a value moves the table.
  Type type(Value value) const { return function_.type(value); }
  DType dtype(Value value) const { return function_.type(value).dtype; }
  Shape shape(Value value) const { return function_.type(value).shape; }

  /// The operation made here that defines `value`, if it is a `code`.
  const Op* defined_by(Value value, Opcode code) const;
  const Op* definition(Value value) const;
  /// The value of a constant, or of a tile that repeats one.
  std::optional<Bits> constant_value(Value value) const;
  /// Whether the region that defines `value` is still open.
  bool is_visible(Value value) const;

  /// Operations made from now on come from this line.
  void set_location(Location location) { location_ = location; }
  Location location() const { return location_; }

  /// Starts a region, which takes the operations made until `close`.
  void open();
  Value add_argument(Type type);
  /// Makes an existing value the next argument of the open region.
  void adopt_argument(Value value);
  Block close(Values yields = {});

  /// Appends `op` with the results that it has.
  void append(Op op);
  /// Appends `op` with new results.
  Values emit(Op op, const std::vector<Type>& results);
  /// Gives the value of a region-free operation with one result. A folding builder may append nothing.
  virtual Value make(Op op, Type result);

  Value constant(DType dtype, Bits bits);
  Value index(std::int64_t value) { return constant(DType::i64, static_cast<Bits>(value)); }
  Value boolean(bool value) { return constant(DType::boolean, value ? 1 : 0); }
  /// A number in the element type of `like`.
  Value number(Value like, double value);
  Value iota(const Shape& shape, int axis);
  /// An i64 leaf about the grid, or about an axis of a parameter.
  Value query(Opcode code, int parameter, int axis);

  /// An element-wise operation other than a conversion; it broadcasts its operands.
  Value apply(Opcode code, Values operands);
  Value add(Value a, Value b) { return apply(Opcode::add, {a, b}); }
  Value sub(Value a, Value b) { return apply(Opcode::sub, {a, b}); }
  Value mul(Value a, Value b) { return apply(Opcode::mul, {a, b}); }
  Value div(Value a, Value b) { return apply(Opcode::div, {a, b}); }
  Value min(Value a, Value b) { return apply(Opcode::min, {a, b}); }
  Value max(Value a, Value b) { return apply(Opcode::max, {a, b}); }
  Value less(Value a, Value b) { return apply(Opcode::lt, {a, b}); }
  Value both(Value a, Value b) { return apply(Opcode::bit_and, {a, b}); }
  Value select(Value condition, Value a, Value b) { return apply(Opcode::select, {condition, a, b}); }
  Value clamp(Value value, Value low, Value high) { return min(max(value, low), high); }
  /// low <= value < high.
  Value within(Value value, Value low, Value high);
  /// The quotient of integers, rounded up.
  Value ceil_div(Value a, Value b);
  Value cast(Value value, DType to);
  Value bitcast(Value value, DType to);

  /// Broadcasts by NumPy's rule.
  Value broadcast(Value value, const Shape& to);
  /// Broadcasts all of `values` to one shape, and returns that.
  Shape broadcast_together(Values& values);
  Value reshape(Value value, const Shape& to);
  Value permute(Value value, const std::vector<int>& axes);
  Value extract(Value tile, Value positions);
  /// A `reduce` or `scan` by add, min, max or a bit operation.
  Value fold(Opcode code, Opcode combiner, Value tile, int axis);

 private:
  struct Origin {
    const Op* op = nullptr;
    int region = -1;
  };
  void record(Value value, const Op* op);

  Function& function_;
  Location location_;
  std::vector<Block> open_blocks_;
  std::vector<int> open_regions_;
  std::vector<bool> region_is_open_;
  std::vector<Origin> origins_;
};

}  // namespace safetile::detail::ir
