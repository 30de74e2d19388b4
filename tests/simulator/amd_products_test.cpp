// The matrix instructions that products are lowered to on AMD's targets, and the way to and from their registers.
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <set>
#include <string>
#include <vector>

#include "backends/gpu/lower.hpp"
#include "ir/passes/optimize.hpp"
#include "jit/targets.hpp"
#include "tests/support/typed_gemm.hpp"

namespace safetile::detail::gpu::test {
namespace {

using safetile::test::SumOf;

/// The program of a kernel that takes one matrix of `Out` and two of `In`.
template <class Out, class In, class AnyKernel>
Program lower_for(const std::string& name, const AnyKernel& kernel) {
  const Target target = amd_target(name).value_or(Target{});
  Program program;
  const auto compile = [&](const ir::Function& traced, const ir::Specialization& specialization) -> HostCode {
    program = lower(ir::optimize(traced, specialization), specialization, target);
    return [](const ir::Invocation& /*invocation*/) { return ir::Fault(); };
  };
  const Device device = make_host_device("lowering:" + name, compile, false);
  auto out = zeros<Out>(device, {64, 64});
  launch(kernel, partition(out), zeros<In>(device, {64, 64}), zeros<In>(device, {64, 64})).sync();
  return program;
}

std::vector<Instruction> find_all(const Program& program, Code code) {
  std::vector<Instruction> found;
  walk(program.body, [&](const Instruction& instruction) {
    if (instruction.code == code) found.push_back(instruction);
  });
  return found;
}

/// The operand type and K of the instructions in a GEMM on gfx90a, gfx942, gfx950 and gfx1100.
template <class T, int Depth = 64>
std::string instructions() {
  std::string text;
  for (const char* name : {"gfx90a", "gfx942", "gfx950", "gfx1100"}) {
    std::set<std::string> kinds;
    for (const Instruction& mma :
         find_all(lower_for<SumOf<T>, T>(name, safetile::test::typed_gemm<T, 64, 64, Depth>), Code::mma)) {
      kinds.insert(std::string(name_of(mma.matrix.operand)) + "x" + std::to_string(mma.matrix.k));
    }
    if (kinds.empty()) kinds.insert("none");
    for (const std::string& kind : kinds) text += (text.empty() ? "" : " ") + kind;
  }
  return text;
}

TEST_CASE("a product takes the deepest instruction of each AMD target that divides its depth") {
  CHECK(instructions<bf16>() == "bf16x16 bf16x16 bf16x32 bf16x16");
  CHECK(instructions<f16, 48>() == "f16x16 f16x16 f16x16 f16x16");
  CHECK(instructions<std::int8_t>() == "i8x16 i8x32 i8x64 i8x16");
  CHECK(instructions<std::uint8_t>() == "none none none u8x16");
  CHECK(instructions<f8e4m3>() == "f16x16 f8e4m3x32 f8e4m3x32 f16x16");
  CHECK(instructions<f8e5m2>() == "bf16x16 f16x16 f8e5m2x32 f16x16");
  CHECK(instructions<tf32>() == "f32x4 f32x4 f32x4 none");
  CHECK(instructions<float>() == "f32x4 f32x4 f32x4 none");
}

TEMPLATE_TEST_CASE("an MFMA feeds the next from registers, and its sums are stored four at a time", "", bf16, f8e4m3) {
  using T = TestType;
  static const Kernel chain{"chain", [](Mut<float, 64, 64> z, Ref<T, dyn, dyn> a, Ref<T, dyn, dyn> b) {
    const auto right = load_tile<64, 64>(b, {0, 0});
    z.store(mma(cast<T>(mma(load_tile<64, 64>(a, {0, 0}), right, 0) * 0.5F), right, 0));
  }};
  const std::string name = GENERATE("gfx90a", "gfx942", "gfx950");
  CAPTURE(name);
  const Program program = lower_for<float, T>(name, chain);
  std::set<Reg> weights;
  for (const Instruction& cast : find_all(program, Code::pack_cast)) weights.insert(cast.outputs[0]);
  CHECK_FALSE(weights.empty());
  for (const Instruction& store : find_all(program, Code::store_shared)) CHECK_FALSE(weights.contains(store.inputs[1]));
  for (const Instruction& store : find_all(program, Code::store_global)) CHECK(store.inputs.size() == 1 + 4);
}

}  // namespace
}  // namespace safetile::detail::gpu::test
