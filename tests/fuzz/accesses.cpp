// Parameters, and the statements that read and write them. All go through the windows that a user's kernel gets.
#include <algorithm>

#include "tests/fuzz/generator.hpp"

namespace safetile::detail::fuzz {
namespace {

// The tracer takes a shape as a braced list, whose length is fixed when the caller compiles.
template <class Access>
trace::Var with_extents(const Shape& s, const Access& access) {
  switch (s.size()) {
    case 0: return access({});
    case 1: return access({s[0]});
    case 2: return access({s[0], s[1]});
    case 3: return access({s[0], s[1], s[2]});
    case 4: return access({s[0], s[1], s[2], s[3]});
    case 5: return access({s[0], s[1], s[2], s[3], s[4]});
    default: return access({s[0], s[1], s[2], s[3], s[4], s[5]});
  }
}

}  // namespace

int Generator::add_parameter(Buffer buffer) {
  builder_.function().parameters.push_back(buffer.parameter);
  setup_.buffers.push_back(buffer);
  return static_cast<int>(setup_.buffers.size()) - 1;
}

int Generator::add_tensor(ParameterKind kind, DType dtype, const std::vector<std::int64_t>& extents, bool small,
                          bool aligned) {
  Buffer buffer{.parameter = {kind, dtype, static_cast<int>(extents.size())}, .small = small};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    buffer.parameter.extents[axis] = extents[axis] > 0 && random_.percent(25) ? static_cast<int>(extents[axis]) : dyn;
  }
  buffer.place(random_, extents, aligned);
  return add_parameter(buffer);
}

Value Generator::scalar_argument(DType dtype, Bits value) {
  return tracer_.read(
      trace::scalar_argument(add_parameter({.parameter = {ParameterKind::scalar, dtype}, .scalar = value})));
}

Value Generator::offset(int tile_extent) {
  switch (random_.below(10)) {
    case 0: return builder_.index(random_.between(-3, 5));
    case 1: return index_expression({});
    case 2:
    case 3:
    case 4: {
      const Value tiles = builder_.apply(Opcode::bit_and, {index_leaf({}), builder_.index(1)});
      return builder_.mul(tiles, builder_.index(tile_extent));
    }
    case 5: return builder_.mul(builder_.query(Opcode::program_id, -1, 0), builder_.index(tile_extent));
    default: return builder_.index(0);
  }
}

trace::Vars Generator::variables(const Values& values) {
  trace::Vars vars;
  for (const Value value : values) vars.push_back(tracer_.declare(value));
  return vars;
}

trace::Vars Generator::offsets(const Shape& shape) {
  Values values;
  for (const int extent : shape)
    values.push_back(random_.below(std::ssize(shape)) < 2 ? offset(extent) : builder_.index(0));
  return variables(values);
}

trace::AccessOptions Generator::access_options(DType dtype, const Shape& shape, bool small) {
  trace::AccessOptions options;
  if (random_.percent(35)) {
    const Bits pad = small ? encode(dtype, random_.between(-small_limit, small_limit)) : random_element(random_, dtype);
    options.pad.emplace(
        tracer_.declare(random_.percent(70) ? builder_.constant(dtype, pad) : scalar_argument(dtype, pad)));
  }
  if (random_.percent(15)) options.mask.emplace(tracer_.declare(condition(shape)));
  return options;
}

trace::Window Generator::narrowed(int parameter, const Shape& shape) {
  trace::Window window(parameter);
  if (setup_.buffers[parameter].parameter.rank > std::ssize(shape)) {
    window = window.drop_first_axis(tracer_.declare(offset(1)), {});
  }
  if (shape.empty() || random_.percent(88)) return window;
  const int axis = random_.below(std::ssize(shape));
  const Value begin = index_leaf({});
  const Value end = builder_.add(begin, builder_.index(random_.between(shape[axis] / 2, shape[axis] + 1)));
  const trace::Vars bounds = variables({begin, end});
  return window.slice(axis, bounds[0], bounds[1], {});
}

Value Generator::load_through(const trace::Window& window, const trace::Vars& at, const Shape& shape,
                              const trace::AccessOptions& options) {
  return tracer_.read(
      with_extents(shape, [&](trace::Extents extents) { return window.load(at, extents, options, {}); }));
}

Value Generator::load(DType dtype, const Shape& shape, bool small) {
  const auto alike = std::ranges::find_if(owned_, [&](const Owned& output) { return output.tile.shape == shape; });
  if (alike != owned_.end() && random_.percent(50)) {
    const trace::Window output(alike->parameter);
    const Integers extents = setup_.buffers[alike->parameter].layout.shape();
    const trace::Window input(
        add_tensor(ParameterKind::ref, dtype, {extents.begin(), extents.end()}, small, random_.percent(60)));
    const trace::AccessOptions options = access_options(dtype, shape, small);
    return tracer_.read(
        with_extents(shape, [&](trace::Extents tile) { return input.load_like(output, tile, options, {}); }));
  }
  std::vector<std::int64_t> extents;
  if (shape.empty() || (std::ssize(shape) < max_rank && random_.percent(12))) extents.push_back(3);
  const bool ragged = random_.percent(50);
  for (const int extent : shape) {
    const int tiles = random_.below(std::ssize(shape)) < 2 ? 2 : 1;
    extents.push_back(tiles * extent - (ragged ? random_.below(extent) / 2 : 0));
  }
  if (random_.percent(1)) extents.back() = 0;
  const trace::Window window =
      narrowed(add_tensor(ParameterKind::ref, dtype, extents, small, random_.percent(60)), shape);
  const trace::Vars at = offsets(shape);
  return load_through(window, at, shape, access_options(dtype, shape, small));
}

Generator::Owned Generator::add_output(Type tile, Match match) {
  while (tile.shape.size() < setup_.grid.size()) tile.shape.insert(tile.shape.begin(), 1);
  Buffer buffer{.parameter = {ParameterKind::mut, tile.dtype, tile.rank()}, .match = match};
  const std::vector<int> grid_axes = random_.order(tile.rank(), 25);
  const bool ragged = random_.percent(40);
  std::vector<std::int64_t> extents;
  for (int axis = 0; axis < tile.rank(); ++axis) {
    const int extent = tile.shape[axis];
    const std::int64_t tiles = grid_axes[axis] < std::ssize(setup_.grid) ? setup_.grid[grid_axes[axis]].value : 1;
    extents.push_back(tiles * extent - (ragged ? random_.below(extent) / 2 : 0));
    buffer.parameter.extents[axis] = tiles == 1 && random_.percent(20) ? dyn : extent;
    buffer.partition.grid_axis[axis] = static_cast<std::int8_t>(grid_axes[axis]);
    if (random_.percent(10)) buffer.partition.cyclic_axes |= 1U << axis;
  }
  buffer.place(random_, extents, random_.percent(60));
  Owned output{add_parameter(buffer), tile};
  if (match == Match::bits) owned_.push_back(output);
  return output;
}

void Generator::observe(Value value, Match match) {
  const Owned output = add_output(builder_.type(value), match);
  trace::Window(output.parameter).store({}, tracer_.declare(builder_.reshape(value, output.tile.shape)), {}, {});
}

void Generator::observe(Item item) { observe(item.value, item.bound == unbounded ? Match::bits : Match::value); }

void Generator::revisit_output() {
  if (owned_.empty() || random_.percent(20)) observe(settled(any_item()), Match::bits);
  const Owned output = random_.pick(owned_);
  const DType dtype = output.tile.dtype;
  Shape shape = output.tile.shape;
  if (random_.percent(30)) {
    for (int& extent : shape) extent = random_.percent(50) ? extent : (extent + 1) / 2;
  }
  for (int count = random_.between(1, 2); count > 0; --count) {
    const int kind = random_.below(10);
    if (kind < 2) {
      gather_from(output.parameter);
    } else if (kind < 4) {
      scatter_to(output);
    } else {
      const trace::Window window = narrowed(output.parameter, shape);
      const trace::Vars at = random_.percent(50) ? offsets(Shape(shape.size(), 1)) : trace::Vars{};
      const trace::AccessOptions options = access_options(dtype, shape, false);
      if (kind < 7) {
        keep(load_through(window, at, shape, options));
      } else {
        window.store(at, tracer_.declare(operand(dtype, shape)), options.mask, {});
      }
    }
  }
}

void Generator::gather_from(int parameter) {
  const Parameter declared = setup_.buffers[parameter].parameter;
  const Shape shape = any_shape();
  const bool strays = random_.percent(40);
  Values indices;
  Value inside = builder_.boolean(true);
  for (int axis = 0; axis < declared.rank; ++axis) {
    const Value extent =
        builder_.query(declared.kind == ParameterKind::mut ? Opcode::owned_extent : Opcode::extent, parameter, axis);
    Value index = positions(random_.below(declared.rank) < 2 || axis == 0 ? shape : Shape{}, extent);
    if (strays) index = builder_.add(index, builder_.index(random_.between(-1, 1)));
    inside = builder_.both(inside, builder_.within(index, builder_.index(0), extent));
    indices.push_back(index);
  }
  trace::AccessOptions options = access_options(declared.dtype, shape, false);
  if (strays && !may_fault_) {
    if (options.mask) inside = builder_.both(inside, tracer_.read(*options.mask));
    options.mask.emplace(tracer_.declare(inside));
  }
  keep(tracer_.read(trace::Window(parameter).gather(variables(indices), options, {})));
}

void Generator::scatter_to(const Owned& output) {
  const Shape& tile = output.tile.shape;
  const Shape shape = random_.percent(50) ? tile : any_shape();
  const auto [places, values] = writes(output.tile.dtype, shape, static_cast<int>(ir::element_count(tile)));
  const std::vector<int> strides = ir::row_major_strides(tile);
  Values indices;
  Value mask = random_.percent(30) ? condition(shape) : builder_.boolean(true);
  for (int axis = 0; axis < std::ssize(tile); ++axis) {
    const Value line = builder_.div(places, builder_.index(strides[axis]));
    indices.push_back(builder_.apply(Opcode::rem, {line, builder_.index(tile[axis])}));
    const Value extent = builder_.query(Opcode::owned_extent, output.parameter, axis);
    if (!may_fault_) mask = builder_.both(mask, builder_.less(indices.back(), extent));
  }
  const trace::Vars data = variables({values, mask});
  trace::Window(output.parameter).scatter(variables(indices), data[0], data[1], {});
}

void Generator::gather() {
  std::vector<std::int64_t> extents(random_.between(1, 3));
  for (std::int64_t& extent : extents) extent = random_.between(1, extents.size() == 1 ? 300 : 16);
  const DType dtype = any_dtype();
  gather_from(add_tensor(ParameterKind::ref, dtype, extents, false, random_.percent(50)));
}

// Each element has a place of its own, so every kind of update has one outcome, and the old values do too.
void Generator::private_atomic() {
  const Shape shape = any_shape();
  const DType dtype = any_dtype();
  Value program = builder_.index(0);
  std::int64_t programs = 1;
  for (int axis = 0; axis < std::ssize(setup_.grid); ++axis) {
    const Value along = builder_.query(Opcode::program_id, -1, axis);
    program = builder_.add(program, builder_.mul(along, builder_.index(programs)));
    programs *= setup_.grid[axis].value;
  }
  const trace::Window window(
      add_tensor(ParameterKind::atomic, dtype, {programs, ir::element_count(shape)}, true, random_.percent(50)));
  for (int count = random_.between(1, 2); count > 0; --count) {
    Value places = flat_iota(shape);
    if (random_.percent(50)) places = builder_.sub(builder_.index(ir::element_count(shape) - 1), places);
    const trace::Vars indices = variables({program, places});
    const trace::AccessOptions options = access_options(dtype, shape, true);
    const trace::Var values = tracer_.declare(settled(whole(dtype, shape, 8)));
    const auto how = static_cast<Combine>(random_.below(8));
    const bool arithmetic = how >= Combine::add && how <= Combine::max;
    const bool bitwise = how >= Combine::bit_and && how <= Combine::bit_xor;
    if ((arithmetic && dtype == DType::boolean) || (bitwise && is_float(dtype))) {
      window.scatter(indices, values, options.mask, {});
      keep(tracer_.read(window.gather(indices, {}, {})));
      continue;
    }
    std::optional<trace::Var> expected;
    if (how == Combine::compare_exchange) expected.emplace(tracer_.declare(builder_.constant(dtype, encode(dtype, 1))));
    keep(tracer_.read(window.atomic(how, indices, values, expected, options.mask, {})));
  }
}

// Programs meet here, so only updates that commute will do, and their old values are left alone.
void Generator::shared_atomic() {
  const Shape shape = any_shape();
  const DType dtype = any_dtype();
  Combine how = random_.pick({Combine::min, Combine::max});
  if (!is_narrow_float(dtype) && random_.percent(60)) how = Combine::add;
  if (dtype == DType::boolean || (is_integer(dtype) && random_.percent(30))) {
    how = random_.pick({Combine::bit_and, Combine::bit_or, Combine::bit_xor});
  }
  const int count = random_.pick({1, 3, 16, 100});
  const bool sums = how == Combine::add;
  const int parameter = add_tensor(ParameterKind::atomic, dtype, {count}, sums, random_.percent(50));
  if (sums) setup_.buffers[parameter].match = Match::value;
  const Value places = positions(random_.percent(80) ? shape : Shape{}, builder_.index(count));
  const trace::Vars data = variables({places, sums ? whole(dtype, shape, 8).value : operand(dtype, shape)});
  trace::Window(parameter).atomic(how, {data[0]}, data[1], {}, access_options(dtype, shape, true).mask, {});
}

}  // namespace safetile::detail::fuzz
