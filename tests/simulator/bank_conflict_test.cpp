// AMD's shared memory: operands reach it and leave it in wide accesses that never meet in a bank.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <safetile/kernels/attention.hpp>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "backends/gpu/layout/banks.hpp"
#include "backends/gpu/lower.hpp"
#include "ir/passes/optimize.hpp"
#include "jit/targets.hpp"
#include "tests/simulator/assembler.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/placed.hpp"
#include "tests/support/typed_gemm.hpp"

namespace safetile::detail::gpu::test {
namespace {

using safetile::test::Matrix;
using safetile::test::Placed;
using safetile::test::random_matrix;
using Order = safetile::test::Layout;

struct Traffic {
  std::set<Code> codes_anywhere;
  // Of the loops that multiply.
  std::int64_t conflicts = 0;
  std::set<Code> codes;
  std::set<std::size_t> words_read;
};

void add_traffic(const Instructions& loop, const BankConflicts& conflicts, Traffic& traffic) {
  walk(loop, [&](const Instruction& instruction) {
    traffic.codes.insert(instruction.code);
    if (!conflicts.contains(&instruction)) return;
    traffic.conflicts += conflicts.at(&instruction);
    if (!instruction.outputs.empty()) traffic.words_read.insert(instruction.outputs.size());
  });
}

Device counting_device(const std::string& name, Traffic& traffic) {
  const Target target = amd_target(name).value_or(Target{});
  const auto compile = [target, &traffic](const ir::Function& traced, const ir::Specialization& launch) -> HostCode {
    return [&traffic, program = lower(ir::optimize(traced, launch), launch, target)](const ir::Invocation& invocation) {
      BankConflicts conflicts;
      const ir::Fault fault = simulate(program, invocation, {.bank_conflicts = &conflicts});
      walk(program.body, [&](const Instruction& loop) {
        traffic.codes_anywhere.insert(loop.code);
        if (loop.code == Code::loop && std::ranges::count(loop.body, Code::mma, &Instruction::code) > 0)
          add_traffic(loop.body, conflicts, traffic);
      });
      return fault;
    };
  };
  return make_host_device("banks:" + name, compile, false, {.processors = 4, .shared_bytes = target.shared_bytes});
}

void check_wide_and_free_of_conflicts(const Traffic& traffic) {
  REQUIRE_FALSE(traffic.words_read.empty());
  CHECK(*traffic.words_read.begin() >= 2);
  CHECK(traffic.conflicts == 0);
}

// Ragged along every axis.
template <class T, class C, class Gemm>
Traffic run_gemm(const Gemm& kernel, const std::string& target, int rows, int columns, int depth, Order a, Order b) {
  const double unit = std::is_integral_v<T> ? 1 : 0.25;
  const Matrix left = random_matrix(rows - 16, depth + 16, 1, unit);
  const Matrix right = random_matrix(depth + 16, columns - 16, 2, unit);
  Traffic traffic;
  const Device device = counting_device(target, traffic);
  Placed<C> c(device, left.rows, right.columns);
  launch(kernel, partition(c.view()), Placed<T>(device, left, a).view(), Placed<T>(device, right, b).view()).sync();
  CHECK(c.difference(product(left, right)).empty());
  CHECK_FALSE(traffic.codes.contains(Code::load_global));
  CHECK_FALSE(traffic.codes.contains(Code::branch));
  return traffic;
}

TEST_CASE("the main loop of a large gemm has no bank conflict, whichever way round its operands lie") {
  const std::string target = GENERATE("gfx942", "gfx950");
  const Order a = GENERATE(Order::aligned, Order::transposed);
  const Order b = GENERATE(Order::aligned, Order::transposed);
  CAPTURE(target, a, b);
  const Traffic traffic = run_gemm<bf16, bf16>(safetile::test::gemm<bf16, 256, 256, 64>, target, 256, 256, 64, a, b);
  check_wide_and_free_of_conflicts(traffic);
  CHECK(traffic.codes.contains(Code::copy_direct) == (target == "gfx950"));
  CHECK(traffic.codes.contains(Code::store_shared) == (target == "gfx942"));
}

template <class T, int Rows, int Columns, int Depth>
void check_typed_gemm() {
  const std::string target = GENERATE("gfx90a", "gfx942", "gfx950", "gfx1100");
  const Order order = GENERATE(Order::aligned, Order::transposed);
  CAPTURE(target, order, Rows, Columns, Depth);
  const Traffic traffic = run_gemm<T, safetile::test::SumOf<T>>(safetile::test::typed_gemm<T, Rows, Columns, Depth>,
                                                                target, Rows, Columns, Depth, order, order);
  CHECK_FALSE(traffic.words_read.empty());
  CHECK(traffic.conflicts == 0);
}

TEST_CASE("8-bit operands have no bank conflict") { check_typed_gemm<std::int8_t, 64, 128, 128>(); }

TEST_CASE("tiles that are no power of two have no bank conflict") { check_typed_gemm<f16, 96, 48, 32>(); }

TEST_CASE("attention reads its operands with no bank conflict") {
  const std::string target = GENERATE("gfx942", "gfx950");
  const std::int64_t head = GENERATE(64, 128);
  CAPTURE(target, head);
  Traffic traffic;
  const Device device = counting_device(target, traffic);
  const auto x = zeros<bf16>(device, {1, 1, 128, head});
  auto o = zeros<bf16>(device, x.shape());
  kernels::attention(o, x, x, x).sync();
  check_wide_and_free_of_conflicts(traffic);
}

// One wave reads from these addresses.
std::int64_t count_conflicts(Architecture architecture, std::vector<std::uint32_t> addresses, int words) {
  Assembler a(64, 8192, 64);
  a.program.architecture = architecture;
  const Reg offset =
      a.value(DType::u32, {.code = Code::load_global, .inputs = {a.at(a.input(addresses), a.thread(), 4)}});
  const Reg address = a.apply(Opcode::add, a.shared(), offset);
  const Regs loaded = a.add_registers(words, DType::u32);
  Regs stored(words, a.constant(0U));
  stored.insert(stored.begin(), address);
  a.emit({.code = Code::store_shared, .inputs = stored});
  a.emit({.code = Code::load_shared, .inputs = {address}, .outputs = loaded});
  BankConflicts conflicts;
  a.run(1, {.bank_conflicts = &conflicts});
  return conflicts.at(&a.program.body.back());
}

TEST_CASE("fragments conflict in a tile with no swizzle, and not in the one that is solved for them") {
  const Architecture architecture = GENERATE(Architecture::cdna3, Architecture::cdna4);
  const Shape shape{16, 64};
  const Layout fragments(shape, {{0, 1}, {0, 2}, {0, 4}, {0, 8}, {1, 8}, {1, 16}});
  const auto conflicts_in = [&](const SharedLayout& shared) {
    std::vector<std::uint32_t> addresses;
    for (int lane = 0; lane < 64; ++lane) {
      const SharedLayout::Bit place = shared.at(select_bases(fragments.threads(), lane));
      addresses.push_back(place.stride ^ place.flip);
    }
    return count_conflicts(architecture, addresses, 4);
  };
  const SharedLayout plain = SharedLayout::row_major(shape, 2);
  // In every phase four lanes want each bank that any does; there are 8 phases on 32 banks, and 4 on 64.
  CHECK(conflicts_in(plain) == 3 * (architecture == Architecture::cdna3 ? 8 : 4));
  CHECK(conflicts_in(solve_swizzle(architecture, plain, Layout::blocked(shape, 1, 8, {6, 0}), {fragments})) == 0);
}

TEST_CASE("a padded load of a Ref goes through a buffer, even where it starts before the tensor") {
  const std::string name = GENERATE("gfx942", "gfx1100");
  const int shift = GENERATE(-5, 0, 7);
  CAPTURE(name, shift);
  const Kernel shifted{"shifted", [](Mut<bf16, 32, 128> z, Ref<bf16, dyn, dyn> x, Index first) {
    z.store(load_at<32, 128>(x, {first, 0}, pad(3)));
  }};
  Traffic traffic;
  const Device device = counting_device(name, traffic);
  const Matrix x = random_matrix(20, 72, 1);
  Placed<bf16> z(device, 32, 128);
  launch(shifted, partition(z.view()), Placed<bf16>(device, x).view(), shift).sync();
  CHECK(z.difference(safetile::test::generate(32, 128, [&](std::int64_t row, std::int64_t column) {
    return row + shift >= 0 && row + shift < x.rows && column < x.columns ? x(row + shift, column) : 3;
  })).empty());
  CHECK(traffic.codes_anywhere.contains(Code::load_buffer));
  CHECK_FALSE(traffic.codes_anywhere.contains(Code::load_global));
}

}  // namespace
}  // namespace safetile::detail::gpu::test
