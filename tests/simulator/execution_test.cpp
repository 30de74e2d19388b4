#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>

#include "tests/simulator/assembler.hpp"

namespace safetile::detail::gpu::test {
namespace {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("lanes diverge in branches and loops, and meet again") {
  const int lanes = GENERATE(32, 64);
  std::vector<int> out(128);
  Assembler a(128, 0, lanes);
  const Reg thread = a.thread();
  const Reg total = a.variable(a.constant(0));
  const auto add = [&](Reg amount) { a.emit({.inputs = {total, amount}, .outputs = {total}, .opcode = Opcode::add}); };
  a.repeat(a.with(Opcode::rem, thread, 5), [&](Reg trip) {
    a.branch(a.with(Opcode::eq, trip, 1), [&] { add(a.constant(100)); }, [&] { add(a.constant(1)); });
  });
  const Reg swapped = a.value(DType::i32, {.code = Code::shuffle_xor, .inputs = {total}, .index = lanes / 2});
  a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), thread, 4), swapped}});
  a.run();
  constexpr std::array totals{0, 1, 101, 102, 103};
  for (int index = 0; index < 128; ++index) CHECK(out[index] == totals[(index ^ lanes / 2) % 5]);
}

TEST_CASE("a guarded load takes its fallback, and unwritten shared memory is NaN") {
  std::vector<float> in{1, 2};
  std::vector<float> out(64);
  Assembler a(32, 4);
  const Reg thread = a.thread();
  const Reg loaded = a.value(DType::f32, {.code = Code::load_global,
                                          .inputs = {a.at(a.input(in), thread, 4), a.constant(7.0F)},
                                          .guard = a.with(Opcode::lt, thread, 2)});
  const Reg unwritten = a.value(DType::f32, {.code = Code::load_shared, .inputs = {a.shared()}});
  a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), thread, 8), loaded, unwritten}});
  a.run();
  CHECK(out[2] == 2);
  CHECK(out[4] == 7);
  CHECK(std::isnan(out[1]));
}

TEST_CASE("words hold their first element lowest") {
  std::vector<std::uint32_t> out(4);
  Assembler a(32);
  const Reg bytes = a.value(
      DType::u32,
      {.code = Code::pack, .inputs = {a.constant(true), a.constant(false), a.constant(false), a.constant(true)}});
  const Reg halves = a.value(
      DType::u32, {.code = Code::pack_cast, .inputs = {a.constant(1.0F), a.constant(-2.0F)}, .dtype = DType::bf16});
  const Reg high = a.value(DType::i16, {.code = Code::unpack, .inputs = {halves}, .index = 1});
  a.emit({.code = Code::store_global,
          .inputs = {a.output(out), bytes, halves, a.cast(DType::i32, high), a.constant(0U)},
          .guard = a.with(Opcode::eq, a.thread(), 0)});
  a.run();
  CHECK(out == std::vector<std::uint32_t>{0x01000001, 0xC0003F80, 0xFFFFC000, 0});
}

TEST_CASE("a raised check is returned") {
  Assembler a(32);
  const Reg flag = a.parameter({.kind = KernelParameter::Kind::fault_flag});
  a.emit({.code = Code::raise, .inputs = {flag}, .guard = a.with(Opcode::eq, a.block(), 1), .index = 5});
  a.emit({.code = Code::raise, .inputs = {flag}, .guard = a.with(Opcode::eq, a.block(), 2), .index = 3});
  CHECK(a.run(1) == std::nullopt);
  CHECK(a.run(2) == 5);
  CHECK(a.run(3) == 3);
}

TEST_CASE("a persistent plan is launched with only a few blocks") {
  std::vector<int> out(1);
  Assembler a(32);
  a.program.plan.persistent = true;
  a.emit({.code = Code::atomic_global, .inputs = {a.output(out), a.constant(1)}, .combine = Combine::add});
  a.run(100, {.resident_clusters = 3});
  CHECK(out[0] == 3 * 32);
}

TEST_CASE("a malformed program is reported") {
  Assembler a(32);
  SECTION("a shuffle in a divergent branch") {
    a.branch(a.with(Opcode::lt, a.thread(), 7),
             [&] { a.value(DType::i32, {.code = Code::shuffle_from, .inputs = {a.thread()}}); });
    CHECK_THAT(a.report(), ContainsSubstring("lane 7 has diverged"));
  }
  SECTION("a value that leaves its region") {
    Reg inner = no_reg;
    a.branch(a.constant(true), [&] { inner = a.thread(); });
    a.variable(inner);
    CHECK_THAT(a.report(), ContainsSubstring("where it is not defined"));
  }
  SECTION("a loop with no end") {
    a.repeat(a.constant(1 << 30), [](Reg) {});
    CHECK_THAT(a.report(1, {.step_limit = 1000}), ContainsSubstring("step limit"));
  }
}

}  // namespace
}  // namespace safetile::detail::gpu::test
