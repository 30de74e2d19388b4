// Traces slices, gathers and scatters within a tile. Positions are clamped, so no back end reaches outside a tile.
#include <fmt/core.h>
#include <safetile/detail/trace_rearrange.hpp>

#include "ir/diagnostics.hpp"
#include "ir/trace/positions.hpp"
#include "ir/trace/tracer.hpp"

namespace safetile::detail::trace {
namespace {

using ir::Builder;
using ir::Shape;
using ir::Value;
using ir::Values;

Values read_all(Tracer& tracer, const Vars& vars) {
  Values values;
  for (const Var& var : vars) values.push_back(tracer.read(var));
  return values;
}

Value read_mask(Tracer& tracer, const std::optional<Var>& mask) {
  return mask ? tracer.read(*mask) : tracer.builder().boolean(true);
}

Value read_pad(Tracer& tracer, Value tile, const AccessOptions& options) {
  return options.pad ? tracer.read(*options.pad) : tracer.builder().constant(tracer.builder().dtype(tile), 0);
}

/// The coordinates of a `shape` tile, moved forwards by `add` or backwards by `sub`.
Values moved_coordinates(Tracer& tracer, const Shape& shape, Opcode direction, const Vars& offsets) {
  Builder& builder = tracer.builder();
  Values coordinates = coordinates_of(builder, shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Value offset = tracer.read(offsets[axis]);
    if (!builder.type(offset).is_scalar()) {
      tracer.refuse("the offsets of a slice are scalars; to read at a tile of indices, use st::gather");
    }
    coordinates[axis] = builder.apply(direction, {coordinates[axis], offset});
  }
  return coordinates;
}

Value nearest_elements(Builder& builder, Value tile, const Values& coordinates) {
  return builder.extract(tile, nearest_position(builder, builder.shape(tile), coordinates));
}

/// Reports the wanted coordinates that lie outside, and gives the mask of those that lie inside.
Value check_inside(Builder& builder, const Shape& shape, const Values& coordinates, Value wanted) {
  const Value inside = is_inside(builder, shape, coordinates);
  const Value allowed = builder.apply(Opcode::bit_or, {inside, builder.apply(Opcode::bit_not, {wanted})});
  const std::string why =
      fmt::format("an index is outside a {} tile; correct it, or leave it out with st::mask", ir::to_string(shape));
  builder.append({.code = Opcode::check, .operands = {allowed}, .attributes = {.text = why}});
  return builder.both(wanted, inside);
}

/// Narrow floats sum in f32, and narrow integers wrap alike in 32 bits, which every chip can add atomically.
DType summing_type(DType type) { return is_integer(type) && size_of(type) < 4 ? DType::i32 : compute_type(type); }

}  // namespace

Var flip(const Var& tile, int axis, Location location) {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(flipped(tracer.builder(), tracer.read(tile), axis));
}

Var concatenate(const Var& a, const Var& b, int axis, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Values parts{tracer.read(a), tracer.read(b)};
  Shape shape = builder.shape(parts[0]);
  const Value joint = builder.index(shape[axis]);
  shape[axis] += builder.shape(parts[1])[axis];
  const Value along = coordinate_along(builder, shape, axis);
  const Value first = pick_along(builder, parts[0], axis, along);
  const Value second = pick_along(builder, parts[1], axis, builder.sub(along, joint));
  return tracer.declare(builder.select(builder.less(along, joint), first, second));
}

Var slice(const Var& tile, const Vars& offsets, Extents shape, const AccessOptions& options, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Value source = tracer.read(tile);
  const Values coordinates = moved_coordinates(tracer, shape, Opcode::add, offsets);
  const Value inside = is_inside(builder, builder.shape(source), coordinates);
  const Value exists = builder.both(inside, read_mask(tracer, options.mask));
  const Value elements = nearest_elements(builder, source, coordinates);
  return tracer.declare(builder.select(exists, elements, read_pad(tracer, source, options)));
}

Var with_slice(const Var& tile, const Vars& offsets, const Var& part, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Value whole = tracer.read(tile);
  const Value source = tracer.read(part);
  const Values coordinates = moved_coordinates(tracer, builder.shape(whole), Opcode::sub, offsets);
  const Value covered = is_inside(builder, builder.shape(source), coordinates);
  return tracer.declare(builder.select(covered, nearest_elements(builder, source, coordinates), whole));
}

Var gather(const Var& tile, const Vars& indices, const AccessOptions& options, Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const Value source = tracer.read(tile);
  const Values coordinates = read_all(tracer, indices);
  const Value exists = check_inside(builder, builder.shape(source), coordinates, read_mask(tracer, options.mask));
  const Value elements = nearest_elements(builder, source, coordinates);
  return tracer.declare(builder.select(exists, elements, read_pad(tracer, source, options)));
}

Var scatter(Combine how, const Var& tile, const Vars& indices, const Var& values, const std::optional<Var>& mask,
            Location location) {
  Tracer& tracer = Tracer::current(location);
  Builder& builder = tracer.builder();
  const ir::Type type = builder.type(tracer.read(tile));
  const DType working = how == Combine::add ? summing_type(type.dtype) : type.dtype;
  const Values coordinates = read_all(tracer, indices);
  Values operands{nearest_position(builder, type.shape, coordinates), tracer.read_as(values, working),
                  check_inside(builder, type.shape, coordinates, read_mask(tracer, mask))};
  builder.broadcast_together(operands);
  operands.insert(operands.begin(), tracer.read_as(tile, working));
  const Value result = builder.make(
      {.code = Opcode::insert, .operands = std::move(operands), .attributes = {.combine = how}}, {working, type.shape});
  return tracer.declare(builder.cast(result, type.dtype));
}

}  // namespace safetile::detail::trace
