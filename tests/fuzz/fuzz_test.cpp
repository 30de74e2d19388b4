// Generated kernels against the reference; docs/building.md lists the variables that steer a run.
#include <catch2/catch_test_macros.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <string>
#include <thread>

#include "backends/amd/toolchain.hpp"
#include "ir/passes/optimize.hpp"
#include "jit/targets.hpp"
#include "tests/fuzz/campaign.hpp"
#include "tests/support/devices.hpp"

namespace safetile::detail::fuzz {
namespace {

using test::setting;

void check_campaign(std::vector<Device> devices, int usual_count, bool compares) {
  const int seed = setting("SAFETILE_FUZZ_SEED", -1);
  const int count = setting("SAFETILE_FUZZ_COUNT", seed >= 0 ? 1 : usual_count * (test::is_full_run() ? 10 : 1));
  const int threads = setting("SAFETILE_JOBS", static_cast<int>(std::thread::hardware_concurrency()));
  const Findings findings = run({.devices = std::move(devices),
                                 .first_seed = static_cast<std::uint64_t>(std::max(seed, 0)),
                                 .count = count,
                                 .threads = std::max(std::min(threads, count), 1),
                                 .compares = compares});
  CHECK(findings.failing_seeds.empty());
  CHECK(findings.refusals <= 3 + findings.launches / 100);
}

// A device that compiles each launch for a GPU, with the facts of its real arguments, and then does nothing.
Device compiling_device(const std::string& name) {
  const gpu::Target target = find_gpu_target(name).value_or(gpu::Target{});
  const auto compile = [target](const ir::Function& traced, const ir::Specialization& specialization) -> HostCode {
    const auto compile_for = target.is_amd() ? compile_for_amd : compile_for_cuda;
    compile_for(ir::optimize(traced, specialization), specialization, target, {});
    return [](const ir::Invocation& /*invocation*/) { return ir::Fault(); };
  };
  return make_host_device("compiler:" + name, compile, target.warpgroup_matrix);
}

TEST_CASE("random kernels give what the reference gives", "[run]") {
  std::vector<Device> devices = test::devices();
  std::erase(devices, Device::reference());
  if (devices.empty()) SKIP("the only device is the reference");
  check_campaign(devices, 300, true);
}

TEST_CASE("NVRTC accepts the source of random kernels", "[compile]") {
#ifndef SAFETILE_HAS_CUDA
  SKIP("this build has no CUDA back end");
#endif
  check_campaign({compiling_device("sm_80"), compiling_device("sm_90a")}, 12, false);
}

TEST_CASE("AMD's compilers accept the source of random kernels", "[compile][amd]") {
  std::vector<Device> devices;
  for (const char* target : {"gfx90a", "gfx942", "gfx950", "gfx1100"}) {
    try {
      amd::describe_compiler(target);
    } catch (const DeviceError& error) {
      SKIP(error.what());
    }
    devices.push_back(compiling_device(target));
  }
  check_campaign(devices, 4, false);
}

}  // namespace
}  // namespace safetile::detail::fuzz
