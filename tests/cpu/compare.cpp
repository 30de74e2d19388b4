#include "tests/cpu/compare.hpp"

#include <fmt/core.h>
#include <safetile/element.hpp>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstring>
#include <random>

#include "ir/interpreter.hpp"
#include "ir/passes/bind_partitions.hpp"
#include "ir/passes/optimize.hpp"
#include "ir/scalar.hpp"

namespace safetile::testing {
namespace {

using detail::ParameterKind;

constexpr std::int64_t guard_elements = 67;  // Odd, so that nothing is aligned.

bool agree(DType dtype, Bits actual, Bits expected, double tolerance) {
  if (actual == expected || (dtype != DType::f32 && dtype != DType::f64)) return actual == expected;
  const double a = decode_float(dtype, actual);
  const double b = decode_float(dtype, expected);
  return (std::isnan(a) && std::isnan(b)) || std::abs(a - b) < tolerance * std::abs(b);
}

std::string first_difference(const Array& actual, const Array& expected, double tolerance) {
  if (std::memcmp(actual.memory.data(), expected.memory.data(), actual.memory.size()) == 0) return "";
  const DType dtype = actual.dtype;
  for (std::int64_t i = -guard_elements; i < std::ssize(actual.memory) / size_of(dtype) - guard_elements; ++i) {
    if (agree(dtype, actual.at(i), expected.at(i), tolerance)) continue;
    return fmt::format("{} element {} is {} ({:#x}), not {} ({:#x})", name_of(dtype), i,
                       ir::format_element(dtype, actual.at(i)), actual.at(i), ir::format_element(dtype, expected.at(i)),
                       expected.at(i));
  }
  return "";
}

}  // namespace

Array::Array(DType dtype, std::vector<std::int64_t> shape, Layout layout) : dtype(dtype), extents(std::move(shape)) {
  std::int64_t span = layout == Layout::strided ? 3 : 1;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    const std::size_t axis = layout == Layout::transposed ? i : extents.size() - 1 - i;
    strides[axis] = span;
    span *= extents[axis];
  }
  const int size = size_of(dtype);
  memory.resize((span + 2 * guard_elements) * size);
  std::vector<Bits> small;
  for (int number = -4; number <= 4; ++number) small.push_back(ir::evaluate(Opcode::cast, dtype, DType::i64, number));
  std::minstd_rand random(span + 1);
  for (std::byte *element = memory.data(), *end = element + memory.size(); element < end; element += size) {
    ir::write_element(dtype, element, small[random() % small.size()]);
  }
}

Array Array::of(DType dtype, const std::vector<Bits>& elements) {
  Array array(dtype, {std::ssize(elements)});
  std::byte* const data = array.argument().data;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    ir::write_element(dtype, data + i * size_of(dtype), ir::normalize(dtype, elements[i]));
  }
  return array;
}

ir::Argument Array::argument() {
  ir::Argument argument{.data = &memory[guard_elements * size_of(dtype)], .strides = strides, .scalar = at(0)};
  std::ranges::copy(extents, argument.extents.begin());
  return argument;
}

Bits Array::at(std::int64_t i) const { return ir::read_element(dtype, &memory[(guard_elements + i) * size_of(dtype)]); }

Launch::Launch(const ir::Function& function, std::vector<Array> tensors, ir::Grid programs)
    : arrays(std::move(tensors)), grid(programs), specialization(ir::assume_dense(function.parameters, {})) {
  REQUIRE(arrays.size() == function.parameters.size());
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const detail::Parameter& parameter = function.parameters[i];
    arguments.push_back(arrays[i].argument());
    specialization.arguments[i] = ir::describe_argument(parameter, arguments[i]);
    for (int axis = 0; axis < parameter.rank && parameter.kind == ParameterKind::mut; ++axis) {
      const int tile = parameter.extents[axis];
      if (tile != dyn) grid[axis] = (arrays[i].extents[axis] + tile - 1) / tile;
    }
  }
}

std::vector<DType> all_types() {
  std::vector<DType> types;
  for (int type = 0; type < static_cast<int>(DType::none); ++type) types.push_back(static_cast<DType>(type));
  return types;
}

std::vector<cpu::Machine> all_machines() {
  const cpu::Machine host = cpu::Machine::host();
  std::vector machines{host};
  if (host.has("avx512f")) machines.push_back({host.triple, "x86-64-v3", "+avx,+avx2,+f16c"});
  if (host.has("sse2")) machines.push_back({host.triple, "x86-64", ""});
  return machines;
}

void check_matches_reference(const ir::Function& traced, const std::vector<Array>& arrays, const Comparison& how) {
  const Launch expected(traced, arrays, how.grid);
  ir::Function bound = traced;
  ir::bind_partitions(bound, expected.specialization);
  const ir::Fault fault = ir::interpret(bound, expected.invocation());
  const ir::Function optimized = ir::optimize(traced, expected.specialization);
  for (const cpu::Machine& machine : how.machines) {
    const Launch actual(traced, arrays, how.grid);
    const cpu::Executable executable(cpu::generate(optimized, actual.specialization, machine).bytes);
    CAPTURE(machine.processor);
    CHECK(executable.run(actual.invocation()) == fault);
    for (std::size_t argument = 0; argument < arrays.size(); ++argument) {
      const std::string difference =
          first_difference(actual.arrays[argument], expected.arrays[argument], how.tolerance);
      if (!difference.empty()) FAIL_CHECK("argument " << argument << ": " << difference);
    }
  }
}

Sketch::Sketch() { builder_.open(); }

int Sketch::parameter(ParameterKind kind, const Array& array) {
  detail::Parameter parameter{.kind = kind, .dtype = array.dtype, .rank = static_cast<int>(array.extents.size())};
  parameter.extents.fill(dyn);
  function_.parameters.push_back(parameter);
  arrays_.push_back(array);
  return static_cast<int>(arrays_.size()) - 1;
}

ir::Op Sketch::access(Opcode code, int parameter, ir::Value data, const ir::Shape& shape) {
  ir::BlockAccess access{.axes = {}, .data = data, .mask = builder_.broadcast(builder_.boolean(true), shape)};
  for (const int extent : shape) {
    access.axes.push_back({builder_.index(0), builder_.index(1), builder_.index(0), builder_.index(extent)});
  }
  return {.code = code, .operands = access.operands(), .attributes = {.parameter = parameter}};
}

ir::Value Sketch::input(const Array& array) {
  const ir::Shape shape(array.extents.begin(), array.extents.end());
  const int number = parameter(ParameterKind::ref, array);
  return builder_.make(access(Opcode::load, number, builder_.constant(array.dtype, 0), shape), {array.dtype, shape});
}

void Sketch::output(ir::Value tile) {
  const ir::Type type = builder_.type(tile);
  const int number = parameter(ParameterKind::mut, Array(type.dtype, {type.shape.begin(), type.shape.end()}));
  // The Mut's own extents would give every store a ragged twin, and double the time to compile.
  ir::Op store = access(Opcode::store, number, tile, type.shape);
  store.attributes.proved_high = static_cast<std::uint8_t>((1U << type.rank()) - 1);
  builder_.append(std::move(store));
}

ir::Function Sketch::finish() {
  function_.body = builder_.close();
  return function_;
}

}  // namespace safetile::testing
