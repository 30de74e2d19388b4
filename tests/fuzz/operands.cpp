// Chooses types, and finds or makes a value of a wanted type.
#include <algorithm>
#include <numeric>

#include "tests/fuzz/generator.hpp"

namespace safetile::detail::fuzz {

DType Generator::any_dtype() {
  if (random_.percent(30)) return random_.pick({DType::i32, DType::f32});
  return static_cast<DType>(random_.below(static_cast<int>(DType::none)));
}

DType Generator::computable_dtype() { return compute_type(any_dtype()); }

Shape Generator::new_shape() {
  const int rank = random_.pick({0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 6});
  const int odd_chance = random_.pick({0, 0, 50, 100});
  Shape shape(rank, 1);
  int room = most_elements_;
  for (const int axis : random_.order(rank)) {
    int extent = random_.percent(odd_chance) ? random_.pick({3, 3, 5, 6, 7, 12, 17, 24, 33, 48, 96, 100, 192, 257})
                                             : 1 << random_.below(rank == 1 ? 12 : 8);
    while (extent > room || (rank > 3 && extent > 6)) extent /= 2;
    shape[axis] = extent;
    room /= extent;
  }
  for (; most_elements_ > usual_elements && rank > 0 && room > 1; room /= 2) shape[random_.below(rank)] *= 2;
  return shape;
}

Shape Generator::any_shape() {
  if (items_.empty() || random_.percent(15)) return new_shape();
  return builder_.shape((random_.percent(70) ? items_.back() : random_.pick(items_)).value);
}

Generator::Item Generator::any_item() {
  if (items_.empty() || random_.percent(10)) {
    const DType dtype = any_dtype();
    keep(load(dtype, new_shape(), false));
  }
  Item& item = random_.percent(70) ? items_.back() : items_[random_.below(std::ssize(items_))];
  item.used = true;
  return item;
}

std::optional<Generator::Item> Generator::reuse(const Shape& shape) {
  std::vector<Item*> fitting;
  for (Item& item : items_) {
    const Shape own = builder_.shape(item.value);
    if (ir::broadcast_shapes(own, shape) == shape || ir::element_count(own) == ir::element_count(shape)) {
      fitting.push_back(&item);
    }
  }
  if (fitting.empty()) return std::nullopt;
  const auto unused = std::find_if(fitting.rbegin(), fitting.rend(), [](const Item* item) { return !item->used; });
  if (unused == fitting.rend() && random_.percent(45)) return std::nullopt;
  Item& chosen = unused != fitting.rend() ? **unused : *random_.pick(fitting);
  chosen.used = true;
  const bool grows = ir::broadcast_shapes(builder_.shape(chosen.value), shape) == shape;
  return Item{grows ? builder_.broadcast(chosen.value, shape) : builder_.reshape(chosen.value, shape), chosen.bound};
}

// Adding +0 leaves no -0.
Value Generator::settled(Item item) {
  if (item.bound == unbounded) return item.value;
  const DType dtype = builder_.dtype(item.value);
  const Value wide = builder_.cast(item.value, compute_type(dtype));
  return builder_.cast(builder_.add(wide, builder_.number(wide, 0)), dtype);
}

Value Generator::operand(DType dtype, const Shape& shape) {
  if (const std::optional<Item> item = reuse(shape)) return builder_.cast(settled(*item), dtype);
  switch (random_.below(10)) {
    case 0: return builder_.broadcast(builder_.constant(dtype, random_element(random_, dtype)), shape);
    case 1: return builder_.broadcast(scalar_argument(dtype, random_element(random_, dtype)), shape);
    case 2: return builder_.cast(index_expression(shape), dtype);
    case 3: {
      Shape line = shape;
      for (int& extent : line) extent = random_.percent(50) ? 1 : extent;
      return builder_.broadcast(load(dtype, line, false), shape);
    }
    default: return load(dtype, shape, false);
  }
}

Generator::Item Generator::whole(DType dtype, const Shape& shape, double limit) {
  if (!is_float(dtype)) return {operand(dtype, shape)};
  const std::optional<Item> item = reuse(shape);
  if (!item) return {load(dtype, shape, true), small_limit};
  if (item->bound <= (is_narrow_float(dtype) ? std::min(limit, 8.0) : limit)) {
    return {builder_.cast(item->value, dtype), item->bound};
  }
  const Value integers = builder_.cast(item->value, DType::i32);
  const Value reduced = builder_.apply(Opcode::rem, {integers, builder_.constant(DType::i32, small_limit + 1)});
  return {builder_.cast(reduced, dtype), small_limit};
}

Value Generator::condition(const Shape& shape) {
  const Opcode compare = random_.pick({Opcode::lt, Opcode::le, Opcode::ne, Opcode::lt, Opcode::eq});
  if (random_.percent(60)) return builder_.apply(compare, {index_expression(shape, 1), index_expression({}, 1)});
  const DType dtype = computable_dtype();
  return builder_.apply(compare, {operand(dtype, shape), builder_.constant(dtype, encode(dtype, random_.below(3)))});
}

Value Generator::index_leaf(const Shape& shape) {
  const int rank = static_cast<int>(shape.size());
  if (rank > 0 && random_.percent(75)) return builder_.iota(shape, random_.below(rank));
  if (!loop_indices_.empty() && random_.percent(50)) return random_.pick(loop_indices_);
  switch (random_.below(8)) {
    case 0:
    case 1:
    case 2: return builder_.query(Opcode::program_id, -1, random_.below(std::ssize(setup_.grid)));
    case 3: return builder_.query(Opcode::grid_extent, -1, random_.below(std::ssize(setup_.grid)));
    case 4: return scalar_argument(DType::i64, static_cast<Bits>(random_.between(-3, 9)));
    case 5:
      if (!owned_.empty()) {
        const Owned output = random_.pick(owned_);
        const Opcode query = random_.pick({Opcode::extent, Opcode::owned_index, Opcode::owned_extent});
        return builder_.query(query, output.parameter, random_.below(output.tile.rank()));
      }
      [[fallthrough]];
    default: return builder_.index(random_.between(-2, 9));
  }
}

// These are what the compiler proves ranges and multiples of, and computes in fewer bits.
Value Generator::index_expression(const Shape& shape, int depth) {
  if (depth == 0 || random_.percent(20)) return builder_.broadcast(index_leaf(shape), shape);
  const Value left = index_expression(shape, depth - 1);
  switch (random_.below(12)) {
    case 0: return builder_.cast(builder_.cast(left, static_cast<DType>(random_.below(9))), DType::i64);
    case 1: return builder_.apply(random_.pick({Opcode::neg, Opcode::abs, Opcode::bit_not}), {left});
    case 2: return builder_.select(builder_.less(left, builder_.index(3)), index_expression(shape, depth - 1), left);
    default: break;
  }
  const Opcode code = random_.pick({Opcode::add, Opcode::add, Opcode::add, Opcode::sub, Opcode::mul, Opcode::mul,
                                    Opcode::div, Opcode::rem, Opcode::min, Opcode::max, Opcode::bit_and, Opcode::bit_or,
                                    Opcode::bit_xor, Opcode::shl, Opcode::shr});
  if (random_.percent(50)) return builder_.apply(code, {left, index_expression(shape, depth - 1)});
  const Bits number = random_.percent(12) ? random_element(random_, DType::i64)
                                          : static_cast<Bits>(random_.pick({-4, -1, 1, 2, 2, 3, 4, 7, 8, 16, 31, 32}));
  return builder_.apply(code, {left, builder_.constant(DType::i64, number)});
}

Value Generator::positions(const Shape& shape, Value count) {
  const Value raw =
      random_.percent(60) ? index_expression(shape) : builder_.cast(operand(DType::i16, shape), DType::i64);
  const Value zero = builder_.index(0);
  if (random_.percent(25)) return builder_.max(builder_.min(raw, builder_.sub(count, builder_.index(1))), zero);
  return builder_.apply(Opcode::abs, {builder_.apply(Opcode::rem, {raw, count})});
}

Value Generator::flat_iota(const Shape& shape) {
  return builder_.reshape(builder_.iota({static_cast<int>(ir::element_count(shape))}, 0), shape);
}

std::pair<Value, Value> Generator::writes(DType dtype, const Shape& shape, int count) {
  const Value size = builder_.index(count);
  if (ir::element_count(shape) > count || random_.percent(30)) {
    const Value repeating = positions(shape, size);
    return {repeating, builder_.cast(builder_.add(repeating, index_leaf({})), dtype)};
  }
  int stride = random_.pick({1, 1, 3, 5, 7});
  while (std::gcd(stride, count) != 1) ++stride;
  const Value start = random_.percent(50) ? builder_.index(random_.below(count)) : positions({}, size);
  const Value spread = builder_.mul(flat_iota(shape), builder_.index(stride));
  return {builder_.apply(Opcode::rem, {builder_.add(spread, start), size}), operand(dtype, shape)};
}

}  // namespace safetile::detail::fuzz
