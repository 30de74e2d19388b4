#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <map>
#include <mutex>
#include <string>

#include "backends/gpu/lower.hpp"
#include "backends/gpu/simulator/simulator.hpp"
#include "jit/targets.hpp"
#include "runtime/process.hpp"

namespace safetile::detail {
namespace {

Device make_simulator(const gpu::Target& target) {
  const auto compile = [target](const ir::Function& traced, const ir::Specialization& specialization) -> HostCode {
    const Dump dump(traced, specialization, "sim:" + target.name);
    gpu::Program program =
        gpu::lower(dump.optimize(traced, specialization), specialization, target, dump.stage_writer());
    ++counters.compiles;

    return
        [lowered = std::move(program)](const ir::Invocation& invocation) { return gpu::simulate(lowered, invocation); };
  };
  return make_host_device("sim:" + target.name, compile, target.warpgroup_matrix,
                          {.processors = 4, .shared_bytes = target.shared_bytes});
}

}  // namespace

Device simulator_device(std::string_view target) {
  const std::optional<gpu::Target> chip = find_gpu_target(target);
  if (!chip)
    throw DeviceError(fmt::format(
        "the simulator has no target '{}'; use sm_80 to sm_121, gfx90a, gfx942, gfx950, gfx1100 or wave64", target));
  static std::mutex mutex;
  static auto* const devices = new std::map<std::string, Device>;
  const std::lock_guard lock(mutex);
  if (!devices->contains(chip->name)) devices->emplace(chip->name, make_simulator(*chip));
  return devices->at(chip->name);
}

}  // namespace safetile::detail
