// Matrix products: alone, chained, and in the loops that the GPU schedules pipeline.
#include <algorithm>

#include "tests/fuzz/generator.hpp"

namespace safetile::detail::fuzz {

Generator::Product Generator::any_product() {
  Product product{};
  const bool on_tensor_cores = suits_warpgroups_ || random_.percent(70);
  product.dtype = !on_tensor_cores ? any_dtype()
                  : random_.percent(50)
                      ? random_.pick({DType::f16, DType::bf16})
                      : random_.pick({DType::tf32, DType::tf32, DType::f8e4m3, DType::f8e5m2, DType::i8, DType::u8});
  if (product.dtype == DType::boolean) product.dtype = DType::i8;
  product.aligned = random_.percent(suits_warpgroups_ ? 95 : 70);
  if (suits_warpgroups_ || (on_tensor_cores && random_.percent(60))) {
    product.m = suits_warpgroups_ ? random_.pick({64, 64, 64, 128, 128, 192}) : random_.pick({16, 32, 48, 64, 128});
    product.n = random_.pick({8, 16, 24, 32, 32, 48, 64, 64, 64, 96, 128, 256});
    product.k = random_.pick({16, 16, 32, 32, 48, 64, 64, 128});
    if (random_.percent(80) || product.dtype == DType::tf32) product.k = product.k * 2 / size_of(product.dtype);
  } else {
    product.m = random_.pick({1, 3, 8, 16, 16, 20, 32, 40});
    product.n = random_.pick({1, 4, 7, 8, 16, 24, 32});
    product.k = random_.pick({1, 2, 5, 8, 16, 24, 32});
  }
  const int warps = setup_.options.warps > 0 ? setup_.options.warps : 4;
  while (product.m * product.n > 1024 * warps) (product.n > 16 ? product.n : product.m) /= 2;
  while (std::max(product.m, product.n) * product.k > 2048 * warps) product.k /= 2;
  return product;
}

// The left factor is side 0. It moves along K with `turn`, and along its other axis with the program.
Value Generator::factor(const Product& product, int side, Value turn) {
  if (product.held[side] != ir::no_value) return product.held[side];
  const int outer = side == 0 ? product.m : product.n;
  if (random_.percent(12)) {
    return whole(product.dtype, side == 0 ? Shape{outer, product.k} : Shape{product.k, outer}, small_limit).value;
  }
  const int grid_axis = std::min(side, static_cast<int>(setup_.grid.size()) - 1);
  const Value tile = random_.percent(85) ? builder_.query(Opcode::program_id, -1, grid_axis) : index_leaf({});
  Values at{builder_.mul(tile, builder_.index(outer)), builder_.mul(turn, builder_.index(product.k))};
  Shape shape{outer, product.k};
  std::vector<std::int64_t> extents{outer * setup_.grid[grid_axis].value,
                                    std::int64_t{product.k} * (builder_.constant_value(turn) ? 1 : most_trips - 1)};
  for (int axis = 0; axis < 2; ++axis) {
    if (random_.percent(30)) extents[axis] -= random_.below(shape[axis]);
    if (random_.percent(6)) at[axis] = builder_.add(at[axis], builder_.index(random_.pick({-8, -1, 1, 8})));
  }
  // wgmma transposes only 16-bit elements, so the others mostly lie along K.
  const bool transposed = random_.percent(side == 1 && size_of(product.dtype) != 2 ? 70 : 30);
  if ((side == 1) != transposed) {
    std::ranges::reverse(at);
    std::ranges::reverse(shape);
    std::ranges::reverse(extents);
  }
  if (random_.percent(12)) extents.insert(extents.begin(), 2);
  const DType stored = random_.percent(8) && is_float(product.dtype) ? DType::f32 : product.dtype;
  const trace::Window window =
      narrowed(add_tensor(ParameterKind::ref, stored, extents, is_float(stored), product.aligned), shape);
  const trace::AccessOptions options =
      random_.percent(12) ? access_options(stored, shape, true) : trace::AccessOptions{};
  const Value loaded = load_through(window, variables(at), shape, options);
  if (random_.percent(6)) keep(loaded, is_float(stored) ? small_limit : unbounded);
  return builder_.cast(transposed ? builder_.permute(loaded, {1, 0}) : loaded, product.dtype);
}

Value Generator::accumulate(const Product& product, Value sum, Value turn) {
  const auto multiply = [&](Value a, Value b, Value onto) {
    return builder_.make({.code = Opcode::mma, .operands = {a, b, onto}}, builder_.type(onto));
  };
  Value left = ir::no_value;
  if (random_.percent(15)) {
    // As in attention, the left factor is itself a product.
    const Product inner{product.dtype, product.m, product.k, random_.pick({16, 32}), product.aligned};
    const Values factors{factor(inner, 0, builder_.index(0)), factor(inner, 1, turn)};
    Value scores = multiply(factors[0], factors[1], builder_.broadcast(builder_.number(sum, 0), {inner.m, inner.n}));
    if (random_.percent(40)) scores = builder_.sub(builder_.fold(Opcode::reduce, Opcode::max, scores, 1), scores);
    scores = builder_.min(scores, builder_.number(sum, small_limit));
    left = builder_.cast(builder_.max(scores, builder_.number(sum, -small_limit)), product.dtype);
  } else {
    left = factor(product, 0, turn);
  }
  const bool squares = product.m == product.n && random_.percent(25);
  const Value right = squares ? builder_.permute(left, {1, 0}) : factor(product, 1, turn);
  if (random_.percent(10)) sum = builder_.apply(Opcode::neg, {sum});
  sum = multiply(left, right, sum);
  return random_.percent(10) ? multiply(left, factor(product, 1, turn), sum) : sum;
}

void Generator::product() {
  Product product = any_product();
  const Type type{accumulator_type(product.dtype), {product.m, product.n}};
  constexpr double initial_limit = 1024;
  Value sum = random_.percent(75) ? builder_.broadcast(builder_.constant(type.dtype, 0), type.shape)
                                  : whole(type.dtype, type.shape, initial_limit).value;
  if (random_.percent(25)) {
    sum = accumulate(product, sum, builder_.index(0));
  } else {
    for (int side = 0; side < 2; ++side) {
      if (random_.percent(15)) product.held[side] = factor(product, side, builder_.index(0));
    }
    ir::Op loop{.code = Opcode::for_loop, .operands = {trip_count(), sum}};
    const std::size_t outer = items_.size();
    builder_.open();
    depth_ += 2;
    const Value turn = loop_indices_.emplace_back(builder_.add_argument({DType::i64}));
    const Value carried = builder_.add_argument(type);
    if (random_.percent(15)) statement();
    if (random_.percent(12)) {
      ir::Op branch{.code = Opcode::branch, .operands = {condition({})}};
      const std::size_t before = items_.size();
      builder_.open();
      const Value taken = accumulate(product, carried, turn);
      leave_scope(before, 1);
      branch.regions.push_back(builder_.close({taken}));
      builder_.open();
      branch.regions.push_back(builder_.close({carried}));
      sum = builder_.emit(std::move(branch), {type}).front();
    } else {
      sum = accumulate(product, carried, turn);
    }
    if (random_.percent(5)) observe(random_.percent(50) ? sum : carried, Match::value);
    leave_scope(outer, 1);
    loop_indices_.pop_back();
    depth_ -= 2;
    loop.regions.push_back(builder_.close({sum}));
    sum = builder_.emit(std::move(loop), {type}).front();
  }
  if (!is_float(type.dtype)) return keep(sum);
  // Rounding to a narrower type leaves whole numbers whole, and makes them at most twice as large.
  const double bound = 2 * (initial_limit + 2.0 * most_trips * product.k * small_limit * small_limit);
  keep(random_.percent(40) ? builder_.cast(sum, random_.pick({DType::f16, DType::bf16})) : sum, bound);
}

}  // namespace safetile::detail::fuzz
