#include "ir/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::ir {

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape joint = a.size() > b.size() ? a : b;
  const Shape& shorter = a.size() > b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    int& extent = joint[joint.size() - shorter.size() + axis];
    if (extent != shorter[axis] && extent != 1 && shorter[axis] != 1) return std::nullopt;
    extent = std::max(extent, shorter[axis]);
  }
  return joint;
}

const Op* Builder::definition(Value value) const { return value < std::ssize(origins_) ? origins_[value].op : nullptr; }

const Op* Builder::defined_by(Value value, Opcode code) const {
  const Op* op = definition(value);
  return op != nullptr && op->code == code ? op : nullptr;
}

std::optional<Bits> Builder::constant_value(Value value) const {
  const Op* op = definition(value);
  if (op == nullptr) return std::nullopt;
  if (op->code == Opcode::broadcast || op->code == Opcode::reshape) return constant_value(op->operands[0]);
  return op->code == Opcode::constant ? std::optional(op->attributes.bits) : std::nullopt;
}

bool Builder::is_visible(Value value) const {
  return value < std::ssize(origins_) && origins_[value].region >= 0 && region_is_open_[origins_[value].region];
}

void Builder::record(Value value, const Op* op) {
  if (value >= std::ssize(origins_)) origins_.resize(function_.types.size());
  origins_[value] = {op, open_regions_.back()};
}

void Builder::open() {
  open_blocks_.emplace_back();
  open_regions_.push_back(static_cast<int>(region_is_open_.size()));
  region_is_open_.push_back(true);
}

Value Builder::add_argument(Type type) {
  const Value value = function_.add_value(std::move(type));
  adopt_argument(value);
  return value;
}

void Builder::adopt_argument(Value value) {
  open_blocks_.back().arguments.push_back(value);
  record(value, nullptr);
}

Block Builder::close(Values yields) {
  Block block = std::move(open_blocks_.back());
  block.yields = std::move(yields);
  open_blocks_.pop_back();
  region_is_open_[open_regions_.back()] = false;
  open_regions_.pop_back();
  return block;
}

void Builder::append(Op op) {
  if (op.location.file == nullptr) op.location = location_;
  const Op& placed = open_blocks_.back().ops.emplace_back(std::move(op));
  for (const Value result : placed.results) record(result, &placed);
}

Values Builder::emit(Op op, const std::vector<Type>& results) {
  op.results.clear();
  for (const Type& type : results) {
    // In floating point, since six extents can overflow any integer.
    double elements = 1;
    for (const int extent : type.shape) elements *= extent;
    if (elements > max_tile_elements) {
      refuse(function_, location_,
             fmt::format("a {} tile has {:.0f} elements, and the limit is {}; use a smaller tile, or loop over it",
                         to_string(type.shape), elements, max_tile_elements));
    }
    op.results.push_back(function_.add_value(type));
  }
  Values values = op.results;
  append(std::move(op));
  return values;
}

Value Builder::make(Op op, Type result) { return emit(std::move(op), {std::move(result)}).front(); }

Value Builder::constant(DType dtype, Bits bits) {
  return make({.code = Opcode::constant, .attributes = {.bits = normalize(dtype, bits)}}, {dtype});
}

Value Builder::number(Value like, double value) {
  return constant(dtype(like), evaluate(Opcode::cast, dtype(like), DType::f64, encode_float(DType::f64, value)));
}

Value Builder::iota(const Shape& shape, int axis) {
  return make({.code = Opcode::iota, .attributes = {.axis = axis}}, {DType::i64, shape});
}

Value Builder::query(Opcode code, int parameter, int axis) {
  return make({.code = code, .attributes = {.parameter = parameter, .axis = axis}}, {DType::i64});
}

Value Builder::apply(Opcode code, Values operands) {
  Shape joint = broadcast_together(operands);
  const DType result = info(code).form == Form::compare ? DType::boolean : dtype(operands.back());
  return make({.code = code, .operands = std::move(operands)}, {result, std::move(joint)});
}

Value Builder::within(Value value, Value low, Value high) {
  const Value above = apply(Opcode::le, {low, value});
  return both(above, less(value, high));
}

Value Builder::ceil_div(Value a, Value b) {
  const Value quotient = div(a, b);
  const Value remainder = apply(Opcode::rem, {a, b});
  const Value zero = constant(dtype(a), 0);
  const Value positive = less(zero, remainder);
  const Value negative = less(remainder, zero);
  return add(quotient, cast(select(less(b, zero), negative, positive), dtype(a)));
}

Value Builder::cast(Value value, DType to) {
  return dtype(value) == to ? value : make({.code = Opcode::cast, .operands = {value}}, {to, shape(value)});
}

Value Builder::bitcast(Value value, DType to) {
  return dtype(value) == to ? value : make({.code = Opcode::bitcast, .operands = {value}}, {to, shape(value)});
}

Value Builder::broadcast(Value value, const Shape& to) {
  Shape from = shape(value);
  if (from == to) return value;
  if (broadcast_shapes(from, to) != to) {
    refuse(function_, location_, fmt::format("a {} tile does not broadcast to {}", to_string(from), to_string(to)));
  }
  if (!from.empty()) {
    from.insert(from.begin(), to.size() - from.size(), 1);
    value = reshape(value, from);
  }
  return from == to ? value : make({.code = Opcode::broadcast, .operands = {value}}, {dtype(value), to});
}

Shape Builder::broadcast_together(Values& values) {
  Shape joint;
  for (const Value value : values) {
    std::optional<Shape> wider = broadcast_shapes(joint, shape(value));
    if (!wider) {
      refuse(function_, location_,
             fmt::format("tiles {} and {} do not broadcast: from the last axis on, extents must be equal or 1",
                         to_string(joint), to_string(shape(value))));
    }
    joint = std::move(*wider);
  }
  for (Value& value : values) value = broadcast(value, joint);
  return joint;
}

Value Builder::reshape(Value value, const Shape& to) {
  return shape(value) == to ? value : make({.code = Opcode::reshape, .operands = {value}}, {dtype(value), to});
}

Value Builder::permute(Value value, const std::vector<int>& axes) {
  if (std::ranges::is_sorted(axes)) return value;
  Type result{dtype(value)};
  for (const int axis : axes) result.shape.push_back(function_.type(value).shape[axis]);
  return make({.code = Opcode::permute, .operands = {value}, .attributes = {.axes = axes}}, std::move(result));
}

Value Builder::extract(Value tile, Value positions) {
  return make({.code = Opcode::extract, .operands = {tile, positions}}, {dtype(tile), shape(positions)});
}

Value Builder::fold(Opcode code, Opcode combiner, Value tile, int axis) {
  Type result = type(tile);
  if (code == Opcode::reduce) result.shape[axis] = 1;
  const Value identity = constant(result.dtype, identity_of(combiner, result.dtype));
  Op op{.code = code, .operands = {tile, identity}, .attributes = {.axis = axis}};
  open();
  const Value left = add_argument({result.dtype});
  const Value right = add_argument({result.dtype});
  op.regions.push_back(close({apply(combiner, {left, right})}));
  return emit(std::move(op), {result}).front();
}

}  // namespace safetile::detail::ir
