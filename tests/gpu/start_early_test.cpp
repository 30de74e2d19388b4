#include <algorithm>

#include "backends/cuda/source.hpp"
#include "backends/gpu/lower.hpp"
#include "backends/gpu/simulator/simulator.hpp"
#include "ir/passes/optimize.hpp"
#include "jit/kernel_state.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

namespace gpu = detail::gpu;
namespace ir = detail::ir;

gpu::Program lower(const auto& kernel, const char* target, bool starts_early) {
  const ir::Function& traced = kernel.state()->function();
  ir::Specialization facts = ir::assume_dense(traced.parameters, {});
  facts.starts_early = starts_early;
  return gpu::lower(ir::optimize(traced, facts), facts, *gpu::nvidia_target(target));
}

TEST_CASE("a kernel that starts early waits before it touches memory, and has no load that could pass the wait") {
  const gpu::Program program = lower(add, "sm_90a", true);
  CHECK(program.plan.starts_early);
  const auto wait = std::ranges::find(program.body, gpu::Code::await_predecessor, &gpu::Instruction::code);
  REQUIRE(wait != program.body.end());
  CHECK(wait->guard == gpu::no_reg);
  // Only instructions that make values stand before it.
  CHECK(
      std::all_of(program.body.begin(), wait, [](const auto& each) { return each.code <= gpu::Code::shared_buffer; }));
  CHECK_THAT(detail::cuda::print_source(program),
             ContainsAll({"griddepcontrol.launch_dependents", "griddepcontrol.wait"}) && !ContainsAll({".nc"}));

  alignas(16) std::array<int, 4> x{1, 2, 3, 4};
  alignas(16) std::array<int, 4> z{};
  const auto argument = [](auto& values) {
    return ir::Argument{reinterpret_cast<std::byte*>(values.data()), {4}, {1}};
  };
  CHECK_FALSE(gpu::simulate(program, {std::array{argument(z), argument(x), argument(x)}}));
  CHECK(z == std::array{2, 4, 6, 8});
}

TEST_CASE("the loads of a second pass cannot pass the wait either") {
  const Kernel twice{"twice", [](Mut<float, 1, dyn> z, Ref<float, dyn, dyn> x) {
    const auto steps = ceil_div(x.extent(1), 512);
    Tile<float, 1, 512> total = 0;
    for (auto step : range(steps)) total += load_tile<1, 512>(x, {z.index(0), step});
    for (auto step : range(steps)) store_tile(z, {0, step}, load_tile<1, 512>(x, {z.index(0), step}) * total);
  }};
  CHECK_THAT(detail::cuda::print_source(lower(twice, "sm_90a", true)),
             ContainsAll({"ld.global.cs"}) && !ContainsAll({".nc"}));
}

TEST_CASE("an ordinary launch, or a chip before sm_90, has no trace of early starts") {
  for (const gpu::Program& program : {lower(add, "sm_90a", false), lower(add, "sm_89", true)}) {
    CHECK_FALSE(program.plan.starts_early);
    CHECK_THAT(detail::cuda::print_source(program), !ContainsAll({"griddepcontrol"}) && ContainsAll({"ld.global.nc"}));
  }
}

}  // namespace
}  // namespace safetile::testing
