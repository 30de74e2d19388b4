#include "ir/trace/positions.hpp"

namespace safetile::detail::trace {

using ir::Builder;
using ir::Shape;
using ir::Value;
using ir::Values;

Value coordinate_along(Builder& builder, const Shape& shape, int axis) {
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return builder.iota(line, axis);
}

Values coordinates_of(Builder& builder, const Shape& shape) {
  Values coordinates;
  for (int axis = 0; axis < std::ssize(shape); ++axis) coordinates.push_back(coordinate_along(builder, shape, axis));
  return coordinates;
}

Value is_inside(Builder& builder, const Shape& shape, const Values& coordinates) {
  const Value zero = builder.index(0);
  Value inside = builder.boolean(true);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    inside = builder.both(inside, builder.within(coordinates[axis], zero, builder.index(shape[axis])));
  }
  return inside;
}

Value nearest_position(Builder& builder, const Shape& shape, const Values& coordinates) {
  const std::vector<int> strides = ir::row_major_strides(shape);
  const Value zero = builder.index(0);
  Value position = zero;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Value nearest = builder.clamp(coordinates[axis], zero, builder.index(shape[axis] - 1));
    position = builder.add(position, builder.mul(nearest, builder.index(strides[axis])));
  }
  return position;
}

Value pick_along(Builder& builder, Value tile, int axis, Value sources) {
  const Shape shape = builder.shape(tile);
  Values coordinates = coordinates_of(builder, shape);
  coordinates[axis] = sources;
  return builder.extract(tile, nearest_position(builder, shape, coordinates));
}

Value flipped(Builder& builder, Value tile, int axis) {
  const Shape shape = builder.shape(tile);
  const Value last = builder.index(shape[axis] - 1);
  return pick_along(builder, tile, axis, builder.sub(last, coordinate_along(builder, shape, axis)));
}

}  // namespace safetile::detail::trace
