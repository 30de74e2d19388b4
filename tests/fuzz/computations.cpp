// Statements that compute one tile from others.
#include <algorithm>

#include "ir/scalar.hpp"
#include "tests/fuzz/generator.hpp"

namespace safetile::detail::fuzz {
namespace {

// Read from the table, so that a new operation is generated as soon as it is declared.
template <class Predicate>
std::vector<Opcode> operations_where(const Predicate& wanted) {
  std::vector<Opcode> codes{
#define SAFETILE_OP(name, form, operands, domain, effect) Opcode::name,
#include <safetile/detail/operations.def>
  };
  std::erase_if(codes, [&](Opcode code) { return !wanted(ir::info(code)); });
  return codes;
}

bool is_approximate(const ir::OpInfo& about) {
  return about.domain == ir::Domain::single || (about.form == ir::Form::function && about.domain == ir::Domain::real);
}

Value without_nan(ir::Builder& builder, Value value) {
  const DType dtype = builder.dtype(value);
  if (!is_float(dtype)) return value;
  const Value wide = builder.cast(value, compute_type(dtype));
  const Value is_number = builder.apply(Opcode::eq, {wide, wide});
  return builder.select(is_number, value, builder.number(value, 1));
}

// The same elements under other extents.
Shape regrouped(Random& random, const Shape& shape) {
  if (random.percent(25) && std::ssize(shape) < max_rank) {
    Shape longer = shape;
    longer.insert(longer.begin() + random.below(std::ssize(shape) + 1), 1);
    return longer;
  }
  Shape other(random.pick({1, 2, 2, 2, 3, 3, 4}), 1);
  auto rest = static_cast<int>(ir::element_count(shape));
  for (int factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) other[random.below(std::ssize(other))] *= factor;
  }
  return other;
}

}  // namespace

void Generator::elementwise() {
  const Shape shape = any_shape();
  if (random_.percent(12)) {
    const DType dtype = any_dtype();
    return keep(builder_.apply(Opcode::select, {condition(shape), operand(dtype, shape), operand(dtype, shape)}));
  }
  const DType dtype = computable_dtype();
  const Opcode code = random_.pick(operations_where([&](const ir::OpInfo& about) {
    const bool computes = about.form >= ir::Form::map && about.form <= ir::Form::compare;
    return computes && !is_approximate(about) && ir::accepts(about.domain, dtype);
  }));
  Values operands{operand(dtype, shape)};
  while (std::ssize(operands) < ir::info(code).operand_count) {
    operands.push_back(random_.percent(25) ? builder_.constant(dtype, random_element(random_, dtype))
                                           : operand(dtype, shape));
  }
  const Value result = builder_.apply(code, operands);
  // A later addition could be contracted with a product, and a quotient may become one.
  if (is_float(dtype) && (code == Opcode::mul || code == Opcode::div)) return observe(result, Match::bits);
  keep(result);
}

void Generator::whole_arithmetic() {
  const Shape shape = any_shape();
  const DType dtype = random_.pick({DType::f32, DType::f32, DType::f64});
  const Item a = whole(dtype, shape, exact_limit / 64);
  const Item b = whole(dtype, shape, 16);
  const Item c = whole(dtype, shape, exact_limit / 2);
  const Opcode join = random_.pick({Opcode::add, Opcode::sub, Opcode::max});
  keep(builder_.apply(join, {builder_.mul(a.value, b.value), c.value}), a.bound * b.bound + c.bound);
}

void Generator::approximation() {
  const Shape shape = any_shape();
  const DType dtype = random_.pick({DType::f32, DType::f32, DType::f64});
  const Opcode code = random_.pick(operations_where(
      [&](const ir::OpInfo& about) { return is_approximate(about) && ir::accepts(about.domain, dtype); }));
  Values operands;
  while (std::ssize(operands) < ir::info(code).operand_count) {
    const Value number = settled(whole(dtype, shape, 16));
    const bool is_exponent = code == Opcode::ldexp && !operands.empty();
    operands.push_back(is_exponent ? number : builder_.mul(number, builder_.number(number, 0.375)));
  }
  Value result = builder_.apply(code, operands);
  if (!shape.empty() && random_.percent(40)) {
    // With no cancellation, the order of a sum matters little.
    const Value positive = builder_.apply(Opcode::abs, {result});
    result = builder_.fold(Opcode::reduce, Opcode::add, builder_.add(positive, builder_.number(positive, 1)),
                           random_.below(std::ssize(shape)));
  }
  observe(result, Match::roughly);
}

void Generator::conversion() {
  const Value value = settled(any_item());
  const DType from = builder_.dtype(value);
  DType to = any_dtype();
  if (from == DType::boolean || random_.percent(70)) return keep(builder_.cast(value, to));
  // Not every pattern of bits is a bool or a tf32.
  while (size_of(to) != size_of(from) || to == DType::boolean || to == DType::tf32) to = any_dtype();
  keep(builder_.bitcast(without_nan(builder_, value), to));
}

void Generator::rearrange() {
  const Item item = any_item();
  Shape shape = builder_.shape(item.value);
  const int rank = static_cast<int>(shape.size());
  if (rank > 1 && random_.percent(50)) {
    std::vector<int> axes = random_.order(rank);
    if (std::ranges::is_sorted(axes)) std::ranges::reverse(axes);
    return keep(builder_.permute(item.value, axes), item.bound);
  }
  if (random_.percent(55)) return keep(builder_.reshape(item.value, regrouped(random_, shape)), item.bound);
  if (rank < max_rank && std::ranges::count(shape, 1) == 0) shape.insert(shape.begin() + random_.below(rank + 1), 1);
  const Value source = builder_.reshape(item.value, shape);
  for (int& extent : shape) {
    const int wider = random_.pick({2, 3, 4, 8, 12, 32, 64});
    if (extent == 1 && ir::element_count(shape) * wider <= most_elements_) extent = wider;
  }
  keep(builder_.broadcast(source, shape), item.bound);
}

void Generator::lookup() {
  const Item item = any_item();
  const Type type = builder_.type(item.value);
  const auto count = static_cast<int>(ir::element_count(type.shape));
  const Shape shape = random_.percent(50) ? type.shape : new_shape();
  if (random_.percent(60))
    return keep(builder_.extract(item.value, positions(shape, builder_.index(count))), item.bound);

  ir::Op op{.code = Opcode::insert};
  const bool sums = random_.percent(40) && type.dtype != DType::boolean && !is_narrow_float(type.dtype);
  double bound = unbounded;
  if (sums) {
    const Item base = is_float(type.dtype) ? whole(type.dtype, type.shape, exact_limit / 2) : item;
    const Item terms = whole(type.dtype, shape, 16);
    bound = base.bound + terms.bound * static_cast<double>(ir::element_count(shape));
    op.operands = {base.value, positions(shape, builder_.index(count)), terms.value};
    op.attributes.combine = Combine::add;
  } else {
    const auto [places, values] = writes(type.dtype, shape, count);
    op.operands = {settled(item), places, values};
  }
  op.operands.push_back(random_.percent(50) ? condition(shape) : builder_.broadcast(builder_.boolean(true), shape));
  keep(builder_.make(std::move(op), type), bound);
}

void Generator::fold() {
  Shape shape = any_shape();
  while (shape.empty()) shape = new_shape();
  const int axis = random_.below(std::ssize(shape));
  const Opcode code = random_.percent(60) ? Opcode::reduce : Opcode::scan;
  const DType dtype = computable_dtype();
  Opcode combiner = random_.pick({Opcode::add, Opcode::add, Opcode::min, Opcode::max});
  if (dtype == DType::boolean || (!is_float(dtype) && random_.percent(30))) {
    combiner = random_.pick({Opcode::bit_and, Opcode::bit_or, Opcode::bit_xor});
  } else if (is_integer(dtype) && random_.percent(10)) {
    combiner = Opcode::mul;
  }
  const Item item =
      combiner == Opcode::add ? whole(dtype, shape, exact_limit / shape[axis]) : Item{operand(dtype, shape)};
  keep(builder_.fold(code, combiner, item.value, axis), item.bound * shape[axis]);
}

void Generator::joint_fold() {
  Shape shape = any_shape();
  while (shape.empty()) shape = new_shape();
  const int axis = random_.below(std::ssize(shape));
  // Composing maps x -> a x + b does not commute, so it shows a scan that takes its operands in the wrong order.
  const bool composes = random_.percent(45);
  const Opcode code = composes || random_.percent(30) ? Opcode::scan : Opcode::reduce;
  DType first = computable_dtype();
  while (first == DType::boolean || (composes && is_float(first))) first = computable_dtype();
  const DType second = composes ? first : random_.pick({DType::i64, DType::i32, DType::u8});
  const Value keys = without_nan(builder_, operand(first, shape));
  ir::Op op{.code = code, .attributes = {.axis = axis}};
  if (composes) {
    const Value one = builder_.constant(first, 1);
    op.operands = {builder_.apply(Opcode::bit_or, {keys, one}), operand(second, shape), one,
                   builder_.constant(first, 0)};
  } else {
    op.operands = {keys, builder_.cast(builder_.iota(shape, axis), second), builder_.constant(first, ir::lowest(first)),
                   builder_.constant(second, ir::highest(second))};
  }
  builder_.open();
  const Values in{builder_.add_argument({first}), builder_.add_argument({second}), builder_.add_argument({first}),
                  builder_.add_argument({second})};
  Values out;
  if (composes) {
    out = {builder_.mul(in[0], in[2]), builder_.add(builder_.mul(in[1], in[2]), in[3])};
  } else {
    const Value tie = builder_.min(in[1], in[3]);
    const Value unless_left = builder_.apply(Opcode::select, {builder_.less(in[0], in[2]), in[3], tie});
    out = {builder_.max(in[0], in[2]), builder_.select(builder_.less(in[2], in[0]), in[1], unless_left)};
  }
  op.regions.push_back(builder_.close(out));
  if (code == Opcode::reduce) shape[axis] = 1;
  for (const Value result : builder_.emit(std::move(op), {{first, shape}, {second, shape}})) keep(result);
}

}  // namespace safetile::detail::fuzz
