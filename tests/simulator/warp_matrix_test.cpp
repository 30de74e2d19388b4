#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>

#include "tests/simulator/assembler.hpp"
#include "tests/simulator/product.hpp"

namespace safetile::detail::gpu::test {
namespace {

/// Copies `rows` rows of 16 bytes to shared memory.
void stage(Assembler& a, Reg source, int offset, int rows) {
  const Reg thread = a.thread();
  a.emit({.code = Code::copy_async,
          .inputs = {a.at(a.shared(offset), thread, 16), a.at(source, thread, 16), a.constant(16)},
          .guard = a.with(Opcode::lt, thread, rows)});
  a.emit({.code = Code::copy_commit});
  a.emit({.code = Code::copy_wait});
  a.emit({.code = Code::warp_barrier});
}

TEMPLATE_TEST_CASE("load_matrix feeds mma.sync", "", f16, bf16) {
  auto left = small_integers<TestType>(16 * 16, 1);
  auto right = small_integers<TestType>(16 * 8, 2);
  std::vector<float> out(16 * 8);
  Assembler a(32, 768);
  stage(a, a.input(left), 0, 32);
  stage(a, a.input(right), 512, 16);
  const Reg lane = a.thread();
  Regs inputs = a.add_registers(4, DType::u32);
  const Reg row = a.at(a.at(a.shared(), a.with(Opcode::rem, lane, 16), 32), a.with(Opcode::div, lane, 16), 16);
  a.emit({.code = Code::load_matrix, .inputs = {row}, .outputs = inputs});
  const Regs b = a.add_registers(2, DType::u32);
  a.emit({.code = Code::load_matrix, .inputs = {a.at(a.shared(512), lane, 16)}, .outputs = b, .transposed = true});
  inputs.insert(inputs.end(), b.begin(), b.end());
  inputs.insert(inputs.end(), 4, a.constant(0.0F));
  const Regs sums = a.add_registers(4, DType::f32);
  a.emit({.code = Code::mma,
          .inputs = inputs,
          .outputs = sums,
          .matrix = {MatrixFamily::mma_sync, 16, 8, 16, dtype_of<TestType>}});
  const Reg target = a.at(a.output(out), lane, 8);
  a.emit({.code = Code::store_global, .inputs = {target, sums[0], sums[1]}});
  a.emit({.code = Code::store_global, .inputs = {target, sums[2], sums[3]}, .offset = 256});
  a.run();
  CHECK(out == product(left, right, 16, 8, 16, false, true));
}

TEST_CASE("load_matrix keeps the sign of a 32-bit integer") {
  std::vector<std::int32_t> in(32, -5);
  std::vector<std::int32_t> out(32);
  Assembler a(32, 128);
  stage(a, a.input(in), 0, 8);
  const Reg word = a.value(DType::i32, {.code = Code::load_matrix, .inputs = {a.at(a.shared(), a.thread(), 16)}});
  a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), a.thread(), 4), a.with(Opcode::div, word, 2)}});
  a.run();
  CHECK(out == std::vector<std::int32_t>(32, -2));
}

TEST_CASE("store_matrix writes rows, or columns") {
  const bool transposed = GENERATE(false, true);
  auto in = small_integers<std::int16_t>(64, 3);
  std::vector<std::int16_t> out(64);
  Assembler a(32, 128);
  const Reg lane = a.thread();
  const Reg word = a.value(DType::u32, {.code = Code::load_global, .inputs = {a.at(a.input(in), lane, 4)}});
  a.emit({.code = Code::store_matrix, .inputs = {a.at(a.shared(), lane, 16), word}, .transposed = transposed});
  a.emit({.code = Code::warp_barrier});
  const Reg stored = a.value(DType::u32, {.code = Code::load_shared, .inputs = {a.at(a.shared(), lane, 4)}});
  a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), lane, 4), stored}});
  a.run();
  for (int index = 0; index < 64; ++index) CHECK(out[index] == in[transposed ? index % 8 * 8 + index / 8 : index]);
}

TEMPLATE_TEST_CASE("an MFMA lane holds four steps of K, and four rows of one column of the sums", "", f16, bf16) {
  auto left = small_integers<TestType>(256, 4);
  auto right = small_integers<TestType>(256, 5);
  std::vector<float> out(256);
  Assembler a(64, 0, 64);
  const Reg across = a.with(Opcode::rem, a.thread(), 16);
  const Reg quarter = a.with(Opcode::div, a.thread(), 16);
  Regs inputs;
  for (const Reg base : {a.input(left), a.input(right)}) {
    const Regs words = a.add_registers(2, DType::u32);
    a.emit({.code = Code::load_global, .inputs = {a.at(a.at(base, across, 32), quarter, 8)}, .outputs = words});
    inputs.insert(inputs.end(), words.begin(), words.end());
  }
  inputs.insert(inputs.end(), 4, a.constant(0.0F));
  const Regs sums = a.add_registers(4, DType::f32);
  a.emit({.code = Code::mma,
          .inputs = inputs,
          .outputs = sums,
          .matrix = {MatrixFamily::mfma, 16, 16, 16, dtype_of<TestType>}});
  const Reg target = a.at(a.at(a.output(out), across, 4), quarter, 256);
  for (int row = 0; row < 4; ++row) {
    a.emit({.code = Code::store_global, .inputs = {target, sums[row]}, .offset = 64 * row});
  }
  a.run();
  CHECK(out == product(left, right, 16, 16, 16));
}

TEST_CASE("a WMMA lane holds all of K, and every other row of one column of the sums") {
  auto left = small_integers<f16>(256, 6);
  auto right = small_integers<f16>(256, 7);
  std::vector<float> out(256);
  const bool halves_agree = GENERATE(true, false);
  Assembler a(32);
  const Reg across = halves_agree ? a.with(Opcode::rem, a.thread(), 16) : a.with(Opcode::div, a.thread(), 2);
  Regs inputs;
  for (const Reg base : {a.input(left), a.input(right)}) {
    for (const int offset : {0, 16}) {
      const Regs words = a.add_registers(4, DType::u32);
      a.emit({.code = Code::load_global, .inputs = {a.at(base, across, 32)}, .outputs = words, .offset = offset});
      inputs.insert(inputs.end(), words.begin(), words.end());
    }
  }
  inputs.insert(inputs.end(), 8, a.constant(0.0F));
  const Regs sums = a.add_registers(8, DType::f32);
  a.emit(
      {.code = Code::mma, .inputs = inputs, .outputs = sums, .matrix = {MatrixFamily::wmma, 16, 16, 16, DType::f16}});
  const Reg target = a.at(a.output(out), a.thread(), 4);
  for (int i = 0; i < 8; ++i) a.emit({.code = Code::store_global, .inputs = {target, sums[i]}, .offset = 128 * i});
  if (halves_agree) {
    a.run();
    CHECK(out == product(left, right, 16, 16, 16));
  } else {
    CHECK_THAT(a.report(), Catch::Matchers::ContainsSubstring("halves of the wave differ"));
  }
}

/// A sum of one MFMA whose A and B are each the word given, twice in every lane.
float mfma_of(Architecture chip, DType operand, int k, std::uint32_t left, std::uint32_t right) {
  std::vector<float> out(64);
  Assembler a(64, 0, 64);
  a.program.architecture = chip;
  Regs inputs{a.constant(left), a.constant(left), a.constant(right), a.constant(right)};
  inputs.insert(inputs.end(), 4, a.constant(0.0F));
  const Regs sums = a.add_registers(4, DType::f32);
  a.emit({.code = Code::mma, .inputs = inputs, .outputs = sums, .matrix = {MatrixFamily::mfma, 16, 16, k, operand}});
  a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), a.thread(), 4), sums[0]}});
  a.run();
  return out[0];
}

TEST_CASE("an MFMA reads 8-bit floats as FNUZ on CDNA3, as OCP on CDNA4, and not at all on CDNA2") {
  // Eight steps of K are not zero. In both types, 0x40 is 1 as FNUZ and 2 as OCP.
  const auto times_0x40 = [](Architecture chip, DType operand, std::uint32_t bits) {
    return mfma_of(chip, operand, 32, bits, 0x40) / 8;
  };
  CHECK(times_0x40(Architecture::cdna3, DType::f8e4m3, 0xFF) == -240);
  CHECK(times_0x40(Architecture::cdna3, DType::f8e4m3, 0x01) == 0x1p-10F);
  CHECK(times_0x40(Architecture::cdna3, DType::f8e5m2, 0x7F) == 57344);
  CHECK(std::isnan(times_0x40(Architecture::cdna3, DType::f8e4m3, 0x80)));
  CHECK(times_0x40(Architecture::cdna4, DType::f8e4m3, 0x7E) == 2 * 448);
  CHECK(times_0x40(Architecture::cdna4, DType::f8e4m3, 0x80) == 0);
  CHECK_THROWS_AS(times_0x40(Architecture::cdna2, DType::f8e4m3, 0), KernelError);
}

TEST_CASE("an MFMA flushes subnormal f16 operands on CDNA2 alone") {
  constexpr std::uint32_t one = 0x3C00;
  CHECK(mfma_of(Architecture::cdna2, DType::f16, 16, 0x0200, one) == 0);
  CHECK(mfma_of(Architecture::cdna2, DType::f16, 16, 0x0400, one) == 8 * 0x1p-14F);
  CHECK(mfma_of(Architecture::cdna3, DType::f16, 16, 0x0200, one) == 8 * 0x1p-15F);
}

}  // namespace
}  // namespace safetile::detail::gpu::test
