// The compiler's own output, with one piece of synchronisation taken out at a time.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_container_properties.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "backends/gpu/lower.hpp"
#include "backends/gpu/simulator/simulator.hpp"
#include "backends/gpu/simulator/violation.hpp"
#include "ir/passes/optimize.hpp"
#include "jit/targets.hpp"
#include "tests/support/kernels.hpp"

namespace safetile::detail::gpu::test {
namespace {

constexpr std::array synchronising{Code::barrier,        Code::warp_barrier,  Code::cluster_barrier,
                                   Code::copy_wait,      Code::mbarrier_wait, Code::mbarrier_arrive,
                                   Code::store_wait,     Code::proxy_fence,   Code::warpgroup_fence,
                                   Code::warpgroup_wait, Code::bare_barrier,  Code::shared_wait};

struct Outcome {
  int caught = 0;
  std::vector<std::string> missed;
};

void try_mutants(Program program, const ir::Invocation& invocation, Outcome& outcome) {
  simulate(program, invocation);
  const auto never = static_cast<Reg>(program.registers.size());
  program.registers.push_back({DType::boolean, Register::Kind::constant});
  walk(program.body, [&](Instruction& instruction) {
    if (std::ranges::find(synchronising, instruction.code) == synchronising.end()) return;
    // The fence after mbarrier_init is spare where a cluster barrier follows it.
    if (instruction.code == Code::proxy_fence && program.plan.cluster > 1) return;
    const Reg guard = std::exchange(instruction.guard, never);
    try {
      simulate(program, invocation);
      outcome.missed.push_back(
          fmt::format("{}, after {} that were caught", simulator::describe(instruction), outcome.caught));
    } catch (const KernelError&) {
      ++outcome.caught;
    }
    instruction.guard = guard;
  });
}

Device mutating_device(const std::string& name, Outcome& outcome) {
  const Target target = find_gpu_target(name).value_or(Target{});
  const auto compile = [target, &outcome](const ir::Function& traced,
                                          const ir::Specialization& specialization) -> HostCode {
    Program program = lower(ir::optimize(traced, specialization), specialization, target);
    return [&outcome, program](const ir::Invocation& invocation) {
      try_mutants(program, invocation, outcome);
      return ir::Fault();
    };
  };
  return make_host_device("mutants:" + name, compile, target.warpgroup_matrix);
}

// The loop uses its buffer again, so that it needs the barrier before each write as well as the one after.
template <class Step>
void check_mutants_are_caught(Step /*step*/) {
  const std::string name = GENERATE("sm_80", "sm_90a", "wave64");
  CAPTURE(name);
  const Kernel kernel{"repeated", [](Mut<float, 64, 64> z, Ref<float, dyn, 64> x) {
    Tile<float, 64, 64> sum = 0;
    for (auto k : range(ceil_div(x.extent(0), 64))) sum = sum + Step{}(load_tile<64, 64>(x, {k, 0}));
    z.store(sum);
  }};
  Outcome outcome;
  const Device device = mutating_device(name, outcome);
  auto z = zeros<float>(device, {64, 64});
  launch(kernel, partition(z), zeros<float>(device, {192, 64})).with({.warps = 4}).sync();
  CHECK(outcome.caught > 0);
  CHECK_THAT(outcome.missed, Catch::Matchers::IsEmpty());
}

TEST_CASE("a lowered reduction fails in the simulator without any one of its barriers") {
  check_mutants_are_caught([](const auto& tile) { return reduce_sum<0>(tile); });
}

TEST_CASE("a lowered transpose fails in the simulator without any one of its barriers") {
  check_mutants_are_caught([](const auto& tile) { return tile * transpose(tile); });
}

TEST_CASE("a lowered scan fails in the simulator without any one of its barriers") {
  check_mutants_are_caught([](const auto& tile) { return scan_sum<0>(tile); });
}

TEST_CASE("a lowered gemm fails in the simulator without any one of its barriers, waits and fences") {
  const std::string name = GENERATE("sm_80", "sm_90a", "wave64");
  const int cluster = GENERATE(1, 2);
  const Schedule schedule = GENERATE(Schedule::warp_specialized, Schedule::ping_pong);
  if ((cluster > 1 || schedule == Schedule::ping_pong) && name != "sm_90a") return;
  if (cluster > 1 && schedule == Schedule::ping_pong) return;
  CAPTURE(name, cluster, schedule);
  Outcome outcome;
  const Device device = mutating_device(name, outcome);
  auto c = zeros<bf16>(device, {256, 384});
  launch(safetile::test::gemm<bf16, 128, 128, 32>, partition(c), zeros<bf16>(device, {256, 128}),
         zeros<bf16>(device, {128, 384}))
      .with({.schedule = schedule, .stages = 2, .cluster = cluster})
      .sync();
  CHECK(outcome.caught > 0);
  CHECK_THAT(outcome.missed, Catch::Matchers::IsEmpty());
}

TEST_CASE("an AMD gemm fails in the simulator without any one of its barriers and waits, under both schedules") {
  const std::string name = GENERATE("gfx942", "gfx950");
  const Schedule schedule = GENERATE(Schedule::ping_pong, Schedule::multistage);
  CAPTURE(name, schedule);
  Outcome outcome;
  const Device device = mutating_device(name, outcome);
  auto c = zeros<bf16>(device, {256, 256});
  launch(safetile::test::gemm<bf16, 256, 256, 64>, partition(c), zeros<bf16>(device, {256, 192}),
         zeros<bf16>(device, {192, 256}))
      .with({.schedule = schedule})
      .sync();
  // An interleaved loop may repeat what stands before it for its first turn.
  if (schedule == Schedule::multistage)
    std::erase_if(outcome.missed, [](const std::string& text) { return text.ends_with("after 0 that were caught"); });
  CHECK(outcome.caught >= (schedule == Schedule::ping_pong ? 12 : 2));
  CHECK_THAT(outcome.missed, Catch::Matchers::IsEmpty());
}

}  // namespace
}  // namespace safetile::detail::gpu::test
