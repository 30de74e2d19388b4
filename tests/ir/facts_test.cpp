// Runs random integer programs in the interpreter, and checks every fact against every value that they computed.
#include <catch2/catch_test_macros.hpp>
#include <safetile/element.hpp>

#include <array>
#include <cstdlib>
#include <random>
#include <vector>

#include "ir/builder.hpp"
#include "ir/facts.hpp"
#include "ir/interpreter.hpp"
#include "ir/printer.hpp"
#include "ir/scalar.hpp"
#include "ir/verifier.hpp"

namespace safetile::detail::ir {
namespace {

constexpr int lanes = 4;
constexpr int trips = 3;
constexpr int columns = lanes * trips;

// A loop over random operations, which stores each value in a row of its output.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed) {
    function.parameters = {{ParameterKind::mut, DType::i64, 2, {dyn, dyn}},
                           {ParameterKind::ref, DType::i8, 1, {dyn}},
                           {ParameterKind::scalar, DType::i64}};
    builder_.open();
    Op loop{.code = Opcode::for_loop, .operands = {builder_.index(trips)}};
    builder_.open();
    const Value turn = builder_.add_argument({DType::i64});
    values = {turn, builder_.iota({lanes}, 0), builder_.query(Opcode::extent, 1, 0),
              builder_.make({.code = Opcode::argument, .attributes = {.parameter = 2}}, {DType::i64})};
    while (values.size() < 28) values.push_back(random_operation());
    for (int row = 0; row < std::ssize(values); ++row) record(row, turn);
    loop.regions.push_back(builder_.close());
    builder_.emit(std::move(loop), {});
    function.body = builder_.close();
    verify(function, "generating");
    extent = pick<std::int64_t>({0, 16, 48, 4096, narrow_limit});
  }

  /// What each value was, in each lane of each turn.
  std::vector<std::array<Wide, columns>> run() {
    std::vector<std::int64_t> output(values.size() * columns);
    const std::array<Argument, 3> arguments{
        {{reinterpret_cast<std::byte*>(output.data()), {std::ssize(values), columns}, {columns, 1}},
         {.extents = {extent}, .strides = {1}},
         {.scalar = random_bits()}}};
    interpret(function, {arguments});
    std::vector<std::array<Wide, columns>> rows(values.size());
    for (std::size_t i = 0; i < output.size(); ++i) {
      const bool is_u64 = builder_.dtype(values[i / columns]) == DType::u64;
      rows[i / columns][i % columns] = is_u64 ? Wide{static_cast<Bits>(output[i])} : Wide{output[i]};
    }
    return rows;
  }

  Function function;
  Values values;
  std::int64_t extent = 0;  ///< Of the Ref.

 private:
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

  // Mostly small, and else beside a power of two, where arithmetic wraps.
  Bits random_bits() {
    const Bits magnitude = random_() % 3 != 0 ? random_() % 17 : (Bits{1} << random_() % 64) - random_() % 2;
    return random_() % 4 == 0 ? -magnitude : magnitude;
  }

  Value random_operand(DType type) {
    if (random_() % 2 == 0) return builder_.constant(type, normalize(type, random_bits()));
    return builder_.cast(pick(values), type);
  }

  Value random_operation() {
    using enum Opcode;
    const Opcode code = pick<Opcode>({add, add, sub, mul, mul, div, rem, min, max, bit_and, bit_or, bit_xor, shl, shr,
                                      neg, abs, bit_not, select, cast});
    const Value a = pick(values);
    if (code == cast) {
      return builder_.cast(a, pick<DType>({DType::i8, DType::u8, DType::i32, DType::u32, DType::i64, DType::u64}));
    }
    if (info(code).operand_count == 1) return builder_.apply(code, {a});
    const Value b = random_operand(builder_.dtype(a));
    if (code == select) return builder_.select(builder_.less(a, random_operand(builder_.dtype(a))), a, b);
    return builder_.apply(code, random_() % 4 == 0 ? Values{b, a} : Values{a, b});
  }

  void record(int row, Value turn) {
    const Value zero = builder_.index(0);
    const Value one = builder_.index(1);
    const BlockAccess access{{{builder_.index(row), one, zero, builder_.index(std::ssize(values))},
                              {builder_.mul(turn, builder_.index(lanes)), one, zero, builder_.index(columns)}},
                             builder_.broadcast(builder_.cast(values[row], DType::i64), {1, lanes}),
                             builder_.broadcast(builder_.boolean(true), {1, lanes})};
    builder_.append({.code = Opcode::store, .operands = access.operands(), .attributes = {.parameter = 0}});
  }

  std::mt19937_64 random_;
  Builder builder_{function};
};

TEST_CASE("intervals, divisors and orderings hold for every value that random programs compute") {
  const unsigned programs = std::getenv("SAFETILE_FULL") != nullptr ? 30000 : 1000;
  int orderings = 0;
  for (unsigned seed = 0; seed < programs; ++seed) {
    RandomProgram program(seed);
    Specialization dense = assume_dense(program.function.parameters, {});
    dense.arguments[1].regular = program.extent > 0;
    const Facts facts(program.function, dense);
    const auto rows = program.run();
    const auto fail = [&](const char* fact, Value a, Value b) {
      const auto mark = [&](Value value) { return value == a ? " <a>" : value == b ? " <b>" : ""; };
      FAIL("seed " << seed << ": a wrong " << fact << " in\n" << print(program.function, {.annotate = mark}));
    };
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Value a = program.values[i];
      for (const Wide actual : rows[i]) {
        if (!Interval{actual, actual}.is_within(facts.interval(a))) fail("interval", a, a);
        if (actual % facts.divisor(a) != 0) fail("divisor", a, a);
      }
      for (std::size_t j = 0; j < rows.size(); ++j) {
        const int margin = static_cast<int>((seed + j) % 4) - 1;
        if (!facts.proves_at_most(a, margin, program.values[j])) continue;
        ++orderings;
        for (int column = 0; column < columns; ++column) {
          if (rows[i][column] + margin > rows[j][column]) fail("ordering", a, program.values[j]);
        }
      }
    }
  }
  // Knowing nothing would be sound too.
  CHECK(orderings > 50 * static_cast<int>(programs));
}

}  // namespace
}  // namespace safetile::detail::ir
