#include "backends/amd/compile.hpp"
#include "backends/amd/device.hpp"
#include "backends/amd/driver.hpp"
#include "backends/amd/support_kernels.hpp"
#include "backends/gpu/runtime/copy_kernels.hpp"
#include "backends/gpu/runtime/graph.hpp"
#include "jit/cache/disk_cache.hpp"
#include "jit/targets.hpp"

namespace safetile {
namespace detail {
namespace {

amd::Binary load_for_amd(const ir::Function& traced, const ir::Specialization& specialization,
                         const gpu::Target& target) {
  std::string compiler = amd::compiler_identity();
  cache::encode(target.name, compiler);
  return cache::load_or_compile(traced, specialization, target.name, compiler, [&](const Dump& dump) {
    amd::Binary binary = compile_for_amd(dump.optimize(traced, specialization), specialization, target, dump);
    return amd::Binary{binary.entry, binary.plan, {.bytes = std::move(binary.artifacts.bytes)}};
  });
}

}  // namespace
}  // namespace detail

Device Device::amd(int index) { return detail::amd::open_device(index, detail::load_for_amd); }

int detail::count_amd_gpus() { return amd::count_gpus(); }

detail::gpu::Binary detail::compile_for_amd(const ir::Function& optimized, const ir::Specialization& specialization,
                                            const gpu::Target& target, const Dump& dump) {
  amd::Binary binary = amd::compile(optimized, specialization, target, dump.stage_writer());
  dump.write_binary("hsaco", binary.artifacts, optimized);
  return binary;
}

detail::SupportBinaries detail::support_code_for_amd(const gpu::Target& target) {
  SupportBinaries all;
  for (const char* source : {gpu::copy_kernels_source, gpu::fault_collector_source, amd::waiter_source})
    all[source] = amd::compile_support_kernels(source, "support", target);
  return all;
}

std::string detail::describe_amd_compiler() { return amd::describe_compiler("gfx942"); }

std::string detail::describe_hip() { return amd::describe_runtime(); }

}  // namespace safetile
