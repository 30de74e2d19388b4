// Operations that move elements between lanes, over many shapes and types.
#include <catch2/catch_test_macros.hpp>

#include "tests/cpu/compare.hpp"

namespace safetile::testing {
namespace {

using detail::Combine;

TEST_CASE("reductions and scans work along every axis of any shape") {
  const std::vector<std::vector<std::int64_t>> shapes{{1}, {3}, {33}, {1000}, {5, 19}, {2, 300}, {48, 1}, {3, 4, 17}};
  for (const auto& shape : shapes) {
    CAPTURE(shape);
    Sketch sketch;
    const ir::Value x = sketch.input(Array(DType::f32, shape));
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      sketch.output(sketch->fold(Opcode::reduce, Opcode::add, x, axis));
      sketch.output(sketch->fold(Opcode::reduce, Opcode::max, sketch->sub(x, sketch->number(x, 9)), axis));
      sketch.output(sketch->fold(Opcode::reduce, Opcode::bit_or, sketch->less(sketch->number(x, 3), x), axis));
      sketch.output(sketch->fold(Opcode::scan, Opcode::add, sketch->cast(x, DType::i16), axis));
    }
    sketch.check({.machines = all_machines()});
  }
}

TEST_CASE("a scan over several tiles keeps the order of its operands") {
  for (const int axis : {0, 1}) {
    Sketch sketch;
    const ir::Value x = sketch.input(Array(DType::i32, {7, 37}));
    const ir::Value odd = sketch->apply(Opcode::bit_or, {x, sketch->number(x, 1)});
    ir::Op scan{.code = Opcode::scan,
                .operands = {odd, x, sketch->number(x, 1), sketch->number(x, 0)},
                .attributes = {.axis = axis}};
    // Composes maps t -> at + b, which do not commute.
    sketch->open();
    ir::Values maps;
    for (int i = 0; i < 4; ++i) maps.push_back(sketch->add_argument({DType::i32}));
    scan.regions.push_back(
        sketch->close({sketch->mul(maps[0], maps[2]), sketch->add(sketch->mul(maps[1], maps[2]), maps[3])}));
    for (const ir::Value result : sketch->emit(scan, {sketch->type(x), sketch->type(x)})) sketch.output(result);
    sketch.check();
  }
}

TEST_CASE("rearranged tiles keep their elements") {
  Sketch sketch;
  const ir::Value x = sketch.input(Array(DType::i16, {3, 20, 7}));
  const ir::Value turned = sketch->permute(x, {2, 0, 1});
  sketch.output(turned);
  sketch.output(sketch->permute(sketch->reshape(turned, {21, 20}), {1, 0}));
  sketch.output(sketch->broadcast(sketch->reshape(x, {3, 1, 20, 7, 1}), {3, 2, 20, 7, 18}));
  const ir::Value counting = sketch->iota({50}, 0);
  sketch.output(sketch->extract(x, sketch->add(counting, sketch->index(11))));
  sketch.output(sketch->extract(turned, sketch->mul(counting, sketch->index(7))));
  sketch.output(sketch->broadcast(sketch->extract(x, sketch->index(77)), {4}));
  const ir::Value values = sketch.input(Array(DType::i16, {50}));
  const ir::Values operands{x, sketch->div(counting, sketch->index(3)), values,
                            sketch->less(values, sketch->number(x, 3))};
  for (const Combine how : {Combine::exchange, Combine::add}) {
    sketch.output(
        sketch->make({.code = Opcode::insert, .operands = operands, .attributes = {.combine = how}}, sketch->type(x)));
  }
  sketch.check({.machines = all_machines()});
}

TEST_CASE("a transposed tile of any width moves in blocks, with no gather") {
  for (const DType type : {DType::boolean, DType::f16, DType::f32, DType::i64}) {
    CAPTURE(name_of(type));
    Sketch sketch;
    sketch.output(sketch->permute(sketch.input(Array(type, {33, 2, 21})), {2, 1, 0}));
    const ir::Function function = sketch.finish();
    check_matches_reference(function, sketch.arrays(), {.machines = all_machines()});
    const Launch launch(function, sketch.arrays());
    CHECK(cpu::generate(function, launch.specialization).source.find("masked.gather") == std::string::npos);
  }
}

void check_product(DType type, int m, int n, int k, Layout layout, const Comparison& how = {}) {
  CAPTURE(name_of(type), m, n, k, layout);
  Sketch sketch;
  const ir::Values operands{sketch.input(Array(type, {m, k}, layout)), sketch.input(Array(type, {k, n}, layout)),
                            sketch.input(Array(accumulator_type(type), {m, n}))};
  sketch.output(sketch->make({.code = Opcode::mma, .operands = operands}, sketch->type(operands[2])));
  sketch.check(how);
}

TEST_CASE("mma takes every type of number") {
  for (const DType type : all_types()) {
    if (type != DType::boolean) check_product(type, 5, 20, 9, Layout::dense);
  }
}

TEST_CASE("mma takes any shape and layout") {
  for (const Layout layout : {Layout::dense, Layout::transposed, Layout::strided}) {
    check_product(DType::f32, 1, 1, 1, layout);
    check_product(DType::f32, 17, 1, 40, layout);
    check_product(DType::f32, 19, 147, 33, layout, {.machines = all_machines()});
  }
  check_product(DType::f64, 9, 51, 35, Layout::transposed);
  check_product(DType::bf16, 32, 128, 32, Layout::transposed);
}

TEST_CASE("every atomic of every type leaves and returns what the reference does") {
  for (const DType type : all_types()) {
    CAPTURE(name_of(type));
    Sketch sketch;
    const ir::Value values = sketch.input(Array(type, {40}));
    const ir::Value expected = sketch->extract(values, sketch->sub(sketch->index(39), sketch->iota({40}, 0)));
    const ir::Value places = sketch->apply(Opcode::rem, {sketch->iota({40}, 0), sketch->index(7)});
    const ir::Value mask = sketch->less(places, sketch->index(6));
    const auto access = [&](Opcode code, Combine how, const ir::Values& operands) {
      const int parameter = sketch.parameter(detail::ParameterKind::atomic, Array(type, {6}));
      return ir::Op{.code = code, .operands = operands, .attributes = {.parameter = parameter, .combine = how}};
    };
    std::vector combines{Combine::exchange};
    if (type != DType::boolean) combines.insert(combines.end(), {Combine::add, Combine::min, Combine::max});
    if (!is_float(type)) combines.insert(combines.end(), {Combine::bit_and, Combine::bit_or, Combine::bit_xor});
    const ir::Type tile = sketch->type(values);
    for (const Combine how : combines)
      sketch.output(sketch->make(access(Opcode::atomic, how, {places, values, mask}), tile));
    sketch.output(
        sketch->make(access(Opcode::atomic, Combine::compare_exchange, {places, expected, values, mask}), tile));
    sketch.output(
        sketch->make(access(Opcode::gather, Combine::exchange, {places, sketch->number(values, 1), mask}), tile));
    sketch->append(access(Opcode::scatter, Combine::exchange, {places, values, mask}));
    sketch.check();
  }
}

}  // namespace
}  // namespace safetile::testing
