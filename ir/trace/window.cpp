// Traces memory accesses. No access through a window reaches outside it: a block access carries the window's bounds,
// and an indexed one has them in its mask.
#include <fmt/core.h>
#include <safetile/detail/access_arguments.hpp>
#include <safetile/detail/window.hpp>

#include "ir/diagnostics.hpp"
#include "ir/trace/tracer.hpp"

namespace safetile::detail {

trace::AccessOptions merge(const trace::AccessOptions& a, const trace::AccessOptions& b, Location location) {
  if ((a.pad && b.pad) || (a.mask && b.mask)) {
    trace::Tracer::current(location).refuse("an access takes one st::pad and one st::mask; join masks with &&");
  }
  return {a.pad ? a.pad : b.pad, a.mask ? a.mask : b.mask};
}

namespace trace {

using ir::Shape;
using ir::Value;
using ir::Values;

/// Builds one access through a window.
class WindowAccess {
 public:
  WindowAccess(const Window& window, Location location)
      : window_(window), tracer_(Tracer::current(location)), builder_(tracer_.builder()) {
    for (std::size_t axis = 0; axis < window.axes_.size(); ++axis) {
      const Window::Axis& part = window.axes_[axis];
      const Value first = tracer_.read(part.first);
      const Value length = tracer_.read(part.length);
      const Value origin = part.position ? builder_.add(first, tracer_.read(*part.position)) : first;
      const Value end = builder_.constant_value(first) == Bits{0} ? length : builder_.add(first, length);
      maps_.push_back({origin, builder_.index(1), first, end});
      if (!part.position) visible_.push_back(static_cast<int>(axis));
    }
  }

  const Parameter& parameter() const { return builder_.function().parameters[window_.parameter_]; }

  WindowAccess& move_by(const Vars& offsets) {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      Value& origin = maps_[visible_[i]].origin;
      origin = builder_.add(origin, tracer_.read(offsets[i]));
    }
    return *this;
  }

  WindowAccess& step_by(const Shape& steps, const Shape& shape) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (steps[i] < 1) tracer_.refuse(fmt::format("the step along axis {} is {}, and must be 1 or more", i, steps[i]));
      if (shape[i] > 1) maps_[visible_[i]].step = builder_.index(steps[i]);
    }
    return *this;
  }

  void follow(const Window& owned, bool needs_equal_extents) {
    for (std::size_t i = 0; i < visible_.size(); ++i) {
      const int axis = static_cast<int>(i);
      const int owned_axis = owned.tensor_axis(axis, {});
      if (needs_equal_extents) {
        const Values extents{tracer_.read(window_.extent(axis, {})), tracer_.read(owned.extent(axis, {}))};
        const std::string why = fmt::format(
            "load_like needs argument {} to be as long as argument {} on axis {}; add st::pad(...) if they may differ",
            window_.parameter_, owned.parameter_, axis);
        builder_.append({.code = Opcode::require,
                         .operands = {builder_.apply(Opcode::eq, extents)},
                         .attributes = {.bits = 1, .text = why}});
      }
      if (parameter().kind == ParameterKind::mut) continue;
      ir::AxisMap& map = maps_[visible_[i]];
      map.origin = builder_.add(map.origin, builder_.query(Opcode::owned_origin, owned.parameter_, owned_axis));
      map.step = builder_.query(Opcode::owned_step, owned.parameter_, owned_axis);
    }
  }

  WindowAccess& plainly() {
    bits_ = ir::plain_access;
    return *this;
  }

  Var valid(const Shape& shape) { return tracer_.declare(builder_.broadcast(inside(place_tile(shape)), shape)); }

  Var load(const Shape& shape, const AccessOptions& options) {
    if (parameter().kind == ParameterKind::atomic) return load_atomically(shape, options);
    const Shape full = with_dropped_axes(shape);
    const ir::BlockAccess access{maps_, pad(options),
                                 builder_.reshape(builder_.broadcast(mask(options.mask), shape), full)};
    return tracer_.declare(
        builder_.reshape(builder_.make(op(Opcode::load, access.operands()), {parameter().dtype, full}), shape));
  }

  void store(Value tile, const std::optional<Var>& condition) {
    const Shape shape = builder_.shape(tile);
    const Shape full = with_dropped_axes(shape);
    const ir::BlockAccess access{maps_, builder_.reshape(tile, full),
                                 builder_.reshape(builder_.broadcast(mask(condition), shape), full)};
    builder_.append(op(Opcode::store, access.operands()));
  }

  /// `data` is what is written, then what compare_exchange expects; none for a gather.
  Value indexed(Opcode code, Combine how, const Vars& indices, Values data, const AccessOptions& options) {
    Values offsets;
    for (const Var& index : indices) offsets.push_back(tracer_.read(index));
    const Values coordinates = place(offsets);
    const Value wanted = mask(options.mask);
    const Value exists = parameter().raw ? builder_.boolean(true) : inside(coordinates);
    const std::string why =
        fmt::format("an index is outside argument {} ({}); correct it, or leave it out with st::mask",
                    window_.parameter_, ir::to_string(parameter()));
    const Value allowed = builder_.apply(Opcode::bit_or, {exists, builder_.apply(Opcode::bit_not, {wanted})});
    if (!parameter().raw) builder_.append({.code = Opcode::check, .operands = {allowed}, .attributes = {.text = why}});

    Values all = coordinates;
    all.insert(all.end(), data.rbegin(), data.rend());
    all.push_back(builder_.both(wanted, exists));
    const Shape shape = builder_.broadcast_together(all);
    if (code == Opcode::gather) all.insert(all.end() - 1, pad(options));
    ir::Op access = op(code, std::move(all));
    access.attributes.combine = how;
    if (code != Opcode::scatter) return builder_.emit(std::move(access), {{parameter().dtype, shape}}).front();
    builder_.append(std::move(access));
    return ir::no_value;
  }

 private:
  ir::Op op(Opcode code, Values operands) const {
    return {
        .code = code, .operands = std::move(operands), .attributes = {.parameter = window_.parameter_, .bits = bits_}};
  }

  Var load_atomically(const Shape& shape, const AccessOptions& options) {
    Values all = place_tile(shape);
    const Value wanted = builder_.broadcast(builder_.both(inside(all), mask(options.mask)), shape);
    // The ragged edge is no check, so it goes in the part of the mask that remove_checks keeps.
    all.push_back(builder_.both(wanted, builder_.boolean(true)));
    builder_.broadcast_together(all);
    all.insert(all.end() - 1, pad(options));
    return tracer_.declare(builder_.make(op(Opcode::gather, std::move(all)), {parameter().dtype, shape}));
  }

  Value pad(const AccessOptions& options) {
    return options.pad ? tracer_.read(*options.pad) : builder_.constant(parameter().dtype, 0);
  }

  Value mask(const std::optional<Var>& condition) {
    return condition ? tracer_.read(*condition) : builder_.boolean(true);
  }

  Shape with_dropped_axes(const Shape& shape) const {
    Shape full(maps_.size(), 1);
    for (std::size_t i = 0; i < shape.size(); ++i) full[visible_[i]] = shape[i];
    return full;
  }

  /// The coordinates on every axis of the tensor, for offsets on the visible ones.
  Values place(const Values& offsets) {
    Values coordinates;
    for (const ir::AxisMap& map : maps_) coordinates.push_back(map.origin);
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      coordinates[visible_[i]] = builder_.add(coordinates[visible_[i]], offsets[i]);
    }
    return coordinates;
  }

  /// The same for every element of a tile.
  Values place_tile(const Shape& shape) {
    Values offsets;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      Shape line(shape.size(), 1);
      line[axis] = shape[axis];
      const Value step = maps_[visible_[axis]].step;
      const Value count = builder_.iota(line, axis);
      offsets.push_back(builder_.constant_value(step) == Bits{1} ? count : builder_.mul(count, step));
    }
    return place(offsets);
  }

  Value inside(const Values& coordinates) {
    Value exists = builder_.boolean(true);
    for (std::size_t axis = 0; axis < maps_.size(); ++axis) {
      exists = builder_.both(exists, builder_.within(coordinates[axis], maps_[axis].low, maps_[axis].high));
    }
    return exists;
  }

  const Window& window_;
  Tracer& tracer_;
  ir::Builder& builder_;
  std::vector<ir::AxisMap> maps_;
  std::vector<int> visible_;
  Bits bits_ = 0;
};

Window::Window(int parameter) : parameter_(parameter) {
  Tracer& tracer = Tracer::current();
  ir::Builder& builder = tracer.builder();
  const Parameter declared = builder.function().parameters[parameter];
  for (int axis = 0; axis < declared.rank; ++axis) {
    const bool owned = declared.kind == ParameterKind::mut;
    const bool fixed = !owned && declared.extents[axis] != dyn;
    const Value extent = fixed ? builder.index(declared.extents[axis]) : builder.query(Opcode::extent, parameter, axis);
    const Value length = owned ? builder.query(Opcode::owned_extent, parameter, axis) : extent;
    axes_.push_back({tracer.declare(builder.index(0)), tracer.declare(length), tracer.declare(extent)});
  }
}

int Window::tensor_axis(int axis, Location location) const {
  int visible = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (!axes_[i].position && visible++ == axis) return static_cast<int>(i);
  }
  Tracer::current(location).refuse(
      fmt::format("argument {} has rank {} here, and no axis {}", parameter_, visible, axis));
}

Window Window::drop_first_axis(const Var& position, Location location) const {
  Window narrowed = *this;
  narrowed.axes_[tensor_axis(0, location)].position.emplace(position);
  return narrowed;
}

Window Window::slice(int axis, const Var& begin, const Var& end, Location location) const {
  Tracer& tracer = Tracer::current(location);
  ir::Builder& builder = tracer.builder();
  Window narrowed = *this;
  Axis& part = narrowed.axes_[tensor_axis(axis, location)];
  const Value length = tracer.read(part.length);
  const Value zero = builder.index(0);
  const Value from = builder.clamp(tracer.read(begin), zero, length);
  const Value to = builder.clamp(tracer.read(end), from, length);
  tracer.write(part.first, builder.add(tracer.read(part.first), from));
  tracer.write(part.length, builder.sub(to, from));
  part.extent = part.length;
  return narrowed;
}

Var Window::extent(int axis, Location location) const { return axes_[tensor_axis(axis, location)].extent; }

Var Window::owned_index(int axis, Location location) const {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().query(Opcode::owned_index, parameter_, tensor_axis(axis, location)));
}

Var Window::owned_origin(int axis, Location location) const {
  Tracer& tracer = Tracer::current(location);
  return tracer.declare(tracer.builder().query(Opcode::owned_origin, parameter_, tensor_axis(axis, location)));
}

Var Window::segment(Opcode query, Location location) const {
  Tracer& tracer = Tracer::current(location);
  ir::Builder& builder = tracer.builder();
  if (builder.function().parameters[parameter_].rank == 0) tracer.refuse("a Mut of rank 0 has no segments");
  // with_placements drops this once the launch has given the segments.
  const std::string why = fmt::format(
      "argument {} has no segments to ask about; pass st::partition(t).segments(axis, offsets)", parameter_);
  builder.append({.code = Opcode::require,
                  .operands = {builder.boolean(false)},
                  .attributes = {.parameter = parameter_, .text = why}});
  return tracer.declare(builder.query(query, parameter_, 0));
}

Vars Window::tile_offsets(const Vars& index, Extents shape, Location location) {
  Vars offsets;
  for (const int extent : shape) {
    offsets.push_back(apply(Opcode::mul, DType::i64, {index[offsets.size()], Literal(extent)}, location));
  }
  return offsets;
}

Var Window::valid(const Vars& offsets, Extents shape, Location location) const {
  return WindowAccess(*this, location).move_by(offsets).valid(shape);
}

Var Window::load(const Vars& offsets, Extents shape, const AccessOptions& options, Location location) const {
  return WindowAccess(*this, location).move_by(offsets).load(shape, options);
}

Var Window::load_strided(const Vars& offsets, Extents steps, Extents shape, const AccessOptions& options,
                         Location location) const {
  return WindowAccess(*this, location).move_by(offsets).step_by(steps, shape).load(shape, options);
}

Var Window::load_like(const Window& owned, Extents shape, const AccessOptions& options, Location location) const {
  WindowAccess access(*this, location);
  access.follow(owned, !options.pad);
  return access.load(shape, options);
}

void Window::store(const Vars& offsets, const Var& tile, const std::optional<Var>& mask, Location location) const {
  WindowAccess(*this, location).move_by(offsets).store(Tracer::current().read(tile), mask);
}

Var Window::gather(const Vars& indices, const AccessOptions& options, Location location) const {
  return Tracer::current().declare(WindowAccess(*this, location).indexed(Opcode::gather, {}, indices, {}, options));
}

void Window::scatter(const Vars& indices, const Var& tile, const std::optional<Var>& mask, Location location) const {
  WindowAccess(*this, location).indexed(Opcode::scatter, {}, indices, {Tracer::current().read(tile)}, {.mask = mask});
}

Var Window::atomic(Combine how, const Vars& indices, const Var& tile, const std::optional<Var>& expected,
                   const std::optional<Var>& mask, Location location) const {
  Tracer& tracer = Tracer::current(location);
  Values data{tracer.read(tile)};
  if (expected) data.push_back(tracer.read(*expected));
  return tracer.declare(WindowAccess(*this, location).indexed(Opcode::atomic, how, indices, data, {.mask = mask}));
}

Var Window::load_raw(const Var& offsets, const AccessOptions& options, Location location) const {
  WindowAccess access(*this, location);
  return Tracer::current().declare(access.plainly().indexed(Opcode::gather, {}, {offsets}, {}, options));
}

void Window::store_raw(const Var& offsets, const Var& tile, const std::optional<Var>& mask, Location location) const {
  WindowAccess access(*this, location);
  access.plainly().indexed(Opcode::scatter, {}, {offsets}, {Tracer::current().read(tile)}, {.mask = mask});
}

}  // namespace trace
}  // namespace safetile::detail
