#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <numeric>

#include "tests/simulator/assembler.hpp"

namespace safetile::detail::gpu::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Twice over, each thread hands its number to thread `thread ^ distance` through shared memory.
Assembler exchange(std::vector<int>& out, int lanes, int distance, const Instruction& barrier) {
  Assembler a(128, 512, lanes);
  const Reg thread = a.thread();
  const Reg target = a.at(a.output(out), thread, 4);
  a.repeat(a.constant(2), [&](Reg) {
    a.emit({.code = Code::store_shared, .inputs = {a.at(a.shared(), thread, 4), thread}});
    a.emit(barrier);
    const Reg source = a.at(a.shared(), a.with(Opcode::bit_xor, thread, distance), 4);
    a.emit({.code = Code::store_global,
            .inputs = {target, a.value(DType::i32, {.code = Code::load_shared, .inputs = {source}})}});
    a.emit(barrier);
  });
  return a;
}

TEST_CASE("an exchange through shared memory needs both of its barriers") {
  const int lanes = GENERATE(32, 64);
  const int distance = GENERATE(1, 64);
  const Instruction barrier{.code = distance == 1 ? Code::warp_barrier : Code::barrier, .count = 128};
  std::vector<int> out(128);
  const Assembler a = exchange(out, lanes, distance, barrier);
  CHECK(a.report().empty());
  CHECK(out[3] == (3 ^ distance));
  for (const std::string& report : a.reports_without(barrier.code)) {
    CHECK_THAT(report, ContainsSubstring("kernel 'by_hand'") && ContainsSubstring("a race on shared byte") &&
                           ContainsSubstring("(load_shared at ") && ContainsSubstring("(store_shared at ") &&
                           ContainsSubstring("memory_test.cpp:"));
  }
}

TEST_CASE("two warps take turns by arriving at each other's barriers") {
  std::vector<int> out(32);
  Assembler a(64);
  const Reg warp = a.with(Opcode::div, a.thread(), 32);
  const Reg other = a.with(Opcode::bit_xor, warp, 1);
  const Reg place = a.at(a.output(out), a.with(Opcode::rem, a.thread(), 32), 4);
  a.emit({.code = Code::barrier_arrive, .guard = a.with(Opcode::eq, warp, 1), .count = 64});
  a.repeat(a.constant(2), [&](Reg) {
    a.emit({.code = Code::barrier, .inputs = {warp}, .count = 64});
    const Reg digits = a.value(DType::i32, {.code = Code::load_global, .inputs = {place}});
    a.emit({.code = Code::store_global, .inputs = {place, a.at(a.with(Opcode::add, warp, 1), digits, 10)}});
    a.emit({.code = Code::barrier_arrive, .inputs = {other}, .count = 64});
  });

  a.emit({.code = Code::barrier, .guard = a.with(Opcode::eq, warp, 0), .count = 64});
  CHECK(a.report().empty());
  CHECK(out[5] == 1212);
  CHECK_THAT(a.reports_without(Code::barrier_arrive).at(1), ContainsSubstring("deadlock"));
  CHECK_THAT(a.reports_without(Code::barrier).at(0), ContainsSubstring("a race"));
  CHECK_THAT(a.reports_without(Code::barrier).at(1), ContainsSubstring("arrivals left at barrier 0"));
}

TEST_CASE("an arrival that could count towards an earlier use of its barrier is a race") {
  Assembler a(64);
  a.repeat(a.constant(2), [&](Reg) { a.emit({.code = Code::barrier_arrive, .index = 3, .count = 64}); });
  CHECK_THAT(a.report(), ContainsSubstring("a race on barrier 3"));
}

TEST_CASE("a warp barrier does not order two warps") {
  std::vector<int> out(128);
  CHECK_THAT(exchange(out, 32, 32, {.code = Code::warp_barrier}).report(),
             ContainsSubstring("the write by thread 32 of block 0") && ContainsSubstring("the read by thread 0 of"));
}

TEST_CASE("two writers of one global element race, unless both are atomic") {
  std::vector<int> out(32);
  Assembler a(32);
  const bool atomic = GENERATE(false, true);
  SECTION("in two lanes") {
    a.emit({.code = Code::store_global, .inputs = {a.output(out), a.thread()}, .atomic = atomic});
    CHECK(a.report().empty() == atomic);
    if (!atomic) CHECK_THAT(a.report(), ContainsSubstring("the write by thread 1 of block 0"));
  }
  SECTION("in two blocks") {
    a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), a.thread(), 4), a.thread()}, .atomic = atomic});
    a.barrier();
    CHECK(a.report(1).empty());
    CHECK(a.report(2).empty() == atomic);
    if (!atomic) CHECK_THAT(a.report(2), ContainsSubstring("a race on global address"));
  }
}

TEST_CASE("neighbouring bytes do not race") {
  std::vector<std::uint8_t> out(64);
  Assembler a(32);
  const Reg address = a.at(a.at(a.output(out), a.thread(), 2), a.block(), 1);
  a.emit({.code = Code::store_global, .inputs = {address, a.constant(std::uint8_t{1})}});
  CHECK(a.report(2).empty());
}

TEST_CASE("a read-only load of what the launch writes is reported, even in one thread") {
  std::vector<int> out(32);
  Assembler a(32);
  const Reg address = a.at(a.output(out), a.thread(), 4);
  const Reg old = a.value(DType::i32, {.code = Code::load_global, .inputs = {address}, .read_only = true});
  a.emit({.code = Code::store_global, .inputs = {address, old}});
  CHECK_THAT(a.report(), ContainsSubstring("a read-only load of memory that the launch writes"));
}

TEST_CASE("only the elements of an argument are in bounds") {
  std::vector<int> data(3 * 2048);
  const auto load_at = [&](int element, int words) {
    Assembler a(32);
    const Reg base = a.argument(ParameterKind::ref, data, 3, 6, 2048);
    a.emit({.code = Code::load_global,
            .inputs = {base},
            .outputs = a.add_registers(words, DType::u32),
            .offset = 4 * element});
    return a.report();
  };
  CHECK(load_at(2 * 2048 + 4, 2).empty());
  CHECK_THAT(load_at(4, 4), ContainsSubstring("out of bounds: 16 bytes at byte 16 of argument 0"));
  CHECK_THAT(load_at(2047, 1), ContainsSubstring("out of bounds"));
  CHECK_THAT(load_at(-1, 1), ContainsSubstring("byte -4 of argument 0"));
  CHECK_THAT(load_at(1, 2), ContainsSubstring("misaligned: 8 bytes"));
}

TEST_CASE("a store to an input is reported") {
  std::vector<int> in(32);
  Assembler a(32);
  a.emit({.code = Code::store_global, .inputs = {a.at(a.input(in), a.thread(), 4), a.thread()}});
  CHECK_THAT(a.report(), ContainsSubstring("argument 0, which is read-only"));
}

TEST_CASE("shared accesses stay aligned and inside the plan") {
  const auto load_at = [](int offset) {
    Assembler a(32, 64);
    a.value(DType::u64, {.code = Code::load_shared, .inputs = {a.shared(offset)}});
    return a.report();
  };
  CHECK(load_at(56).empty());
  CHECK_THAT(load_at(64), ContainsSubstring("out of bounds: 8 bytes at byte 64 of 64 bytes of shared memory"));
  CHECK_THAT(load_at(4), ContainsSubstring("misaligned: 8 bytes at shared byte 4"));
}

TEST_CASE("a barrier that a warp never reaches is a deadlock") {
  Assembler a(64);
  a.branch(a.with(Opcode::lt, a.thread(), 32), [&] { a.barrier(); });
  CHECK_THAT(a.report(), ContainsSubstring("deadlock") && ContainsSubstring("32 more of 64 threads"));
}

/// Copies 12 of every 16 bytes in two groups, waits until `pending` are left, and reads group `group`.
Assembler copy_two_groups(std::vector<int>& in, std::vector<int>& out, int pending, int group) {
  Assembler a(32, 1024);
  const Reg thread = a.thread();
  const Reg source = a.at(a.input(in), thread, 16);
  for (const int offset : {0, 512}) {
    a.emit({.code = Code::copy_async, .inputs = {a.at(a.shared(offset), thread, 16), source, a.constant(12)}});
    a.emit({.code = Code::copy_commit});
  }
  a.emit({.code = Code::copy_wait, .count = pending});
  Regs words = a.add_registers(4, DType::u32);
  a.emit({.code = Code::load_shared, .inputs = {a.at(a.shared(512 * group), thread, 16)}, .outputs = words});
  words.insert(words.begin(), a.at(a.output(out), thread, 16));
  a.emit({.code = Code::store_global, .inputs = words});
  return a;
}

TEST_CASE("an asynchronous copy lands only at the wait that covers it") {
  std::vector<int> in(128);
  std::iota(in.begin(), in.end(), 1);
  std::vector<int> out(128);
  CHECK(copy_two_groups(in, out, 0, 1).report().empty());
  CHECK(out[6] == 7);
  CHECK(out[7] == 0);
  CHECK_THAT(copy_two_groups(in, out, 1, 1).report(), ContainsSubstring("after the asynchronous write by thread 0"));
  CHECK_THAT(copy_two_groups(in, out, 1, 0).report(), ContainsSubstring("may exit while copy_async"));
}

}  // namespace
}  // namespace safetile::detail::gpu::test
