#include <safetile/element.hpp>

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "ir/scalar.hpp"
#include "tests/cpu/compare.hpp"

namespace safetile::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

// Values at which the meaning of some operation turns.
std::vector<Bits> special_values(DType type) {
  std::vector<Bits> values{ir::lowest(type), ir::highest(type), 1, ir::highest(type) - 1};
  for (const double number :
       {0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 7.0, 8.0, 15.0, 16.0, 31.0, 32.0, 63.0, 64.0, 200.0, 1e10}) {
    for (const double sign : {1, -1}) {
      values.push_back(ir::evaluate(Opcode::cast, type, DType::f64, detail::bits_of(sign * number)));
    }
  }
  values.push_back(ir::evaluate(Opcode::cast, type, DType::f64, detail::bits_of(std::nan(""))));
  return values;
}

// Every value of a small type. Of a large one, the ties of each narrower type with their neighbours, at many scales.
std::vector<Bits> values_to_cast(DType type) {
  std::vector<Bits> values(size_of(type) <= 2 ? 1U << 8 * size_of(type) : 0);
  std::iota(values.begin(), values.end(), 0);
  if (!values.empty()) return values;
  values = special_values(type);
  for (const int exponent : {-150, -149, -137, -134, -127, -126, -25, -24, -17, -15, -14, -10, -7, -6,  0,  7,
                             8,    15,   16,   24,   25,   30,   31,  32,  53,  54,  62,  63,  64, 127, 128}) {
    for (const int precision : {3, 4, 8, 11, 24, 53}) {
      const double half = std::ldexp(1.0, -precision);
      for (const double fraction :
           {1.0, 1 + half, 1 + 3 * half, 2 - half, 1.75 + half, -1.0, -1 - half, -1 - 3 * half}) {
        const Bits tie = ir::evaluate(Opcode::cast, type, DType::f64, detail::bits_of(std::ldexp(fraction, exponent)));
        values.insert(values.end(), {tie - 1, tie, tie + 1});
      }
    }
  }
  return values;
}

TEST_CASE("every cast gives the reference's bits on every level of x86-64") {
  for (const DType from : all_types()) {
    CAPTURE(name_of(from));
    Sketch sketch;
    std::vector<Bits> values = values_to_cast(from);
    values.resize((values.size() + 15) / 16 * 16);
    const ir::Value x = sketch.input(Array::of(from, values));
    for (const DType to : all_types()) sketch.output(sketch->cast(x, to));
    sketch.check({.machines = all_machines()});
  }
}

TEST_CASE("every exact operation gives the reference's bits on special values") {
  for (const DType type : all_types()) {
    if (is_narrow_float(type)) continue;
    CAPTURE(name_of(type));
    const std::vector<Bits> special = special_values(type);
    Sketch sketch;
    ir::Values inputs;
    for (const std::size_t period : {std::size_t{1}, special.size(), std::size_t{5}}) {
      std::vector<Bits> values;
      for (std::size_t i = 0; i < special.size() * special.size(); ++i)
        values.push_back(special[i / period % special.size()]);
      inputs.push_back(sketch.input(Array::of(type, values)));
    }
    for (int number = 0; number <= static_cast<int>(Opcode::settle); ++number) {
      const auto code = static_cast<Opcode>(number);
      const ir::OpInfo& about = ir::info(code);
      if (about.form != ir::Form::map && about.form != ir::Form::compare) continue;
      if (about.domain == ir::Domain::single || !ir::accepts(about.domain, type)) continue;
      sketch.output(sketch->apply(code, {inputs.begin(), inputs.begin() + about.operand_count}));
    }
    sketch.output(sketch->select(sketch->less(inputs[0], inputs[1]), inputs[1], inputs[2]));
    for (const DType to : all_types()) {
      if (size_of(to) == size_of(type)) sketch.output(sketch->bitcast(inputs[0], to));
    }
    sketch.check({.machines = all_machines()});
  }
}

double error_in_ulps(double actual, double exact) {
  if (actual == static_cast<float>(exact) || (std::isnan(actual) && std::isnan(exact))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(exact)) return infinity;
  return std::abs(actual - exact) / std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
}

TEST_CASE("the native functions keep their stated bounds") {
  std::vector<Bits> inputs = special_values(DType::f32);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int i = 0; i < 8000; ++i) {
    inputs.push_back(random());
    inputs.push_back(detail::bits_of(std::uniform_real_distribution<float>(-160, 140)(random)));
    inputs.push_back(detail::bits_of(std::uniform_real_distribution<float>(0, 4)(random)));
  }
  Sketch sketch;
  const ir::Value x = sketch.input(Array::of(DType::f32, inputs));
  for (const Opcode code : {Opcode::native_exp2, Opcode::native_log2, Opcode::native_recip, Opcode::native_rsqrt}) {
    sketch.output(sketch->apply(code, {x}));
  }
  const ir::Function function = sketch.finish();
  for (const cpu::Machine& machine : all_machines()) {
    const Launch launch(function, sketch.arrays());
    cpu::Executable(cpu::generate(function, launch.specialization, machine).bytes).run(launch.invocation());
    std::array<double, 4> worst{};
    for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
      const auto value = [&](std::size_t array) { return decode_float(DType::f32, launch.arrays[array].at(i)); };
      const double a = value(0);
      const std::array exact{std::exp2(a), std::log2(a), 1 / a, 1 / std::sqrt(a)};
      for (std::size_t f = 0; f < exact.size(); ++f) {
        const bool absolute = f == 1 && a > 0.5 && a < 2;
        const double error =
            absolute ? std::abs(value(f + 1) - exact[f]) * 0x1p23 : error_in_ulps(value(f + 1), exact[f]);
        worst[f] = std::max(worst[f], error);
      }
    }
    CAPTURE(machine.processor);
    CHECK(worst[0] <= 2);
    CHECK(worst[1] <= 2);
    CHECK(worst[2] <= 1);
    CHECK(worst[3] <= 2);
  }
}

}  // namespace
}  // namespace safetile::testing
