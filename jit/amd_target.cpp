#include "backends/amd/compile.hpp"
#include "backends/amd/device.hpp"
#include "jit/cache/disk_cache.hpp"
#include "jit/targets.hpp"

namespace safetile {
namespace detail {
namespace {

amd::Binary compile_and_dump(const ir::Function& optimized, const ir::Specialization& specialization,
                             const gpu::Target& target, const Dump& dump) {
  amd::Binary binary = amd::compile(optimized, specialization, target, dump.stage_writer());
  dump.write_binary("hsaco", binary.artifacts, optimized);
  return binary;
}

amd::Binary load_for_amd(const ir::Function& traced, const ir::Specialization& specialization,
                         const gpu::Target& target) {
  std::string compiler = amd::compiler_identity();
  cache::encode(target.name, compiler);
  return cache::load_or_compile(traced, specialization, target.name, compiler, [&](const Dump& dump) {
    amd::Binary binary = compile_and_dump(dump.optimize(traced, specialization), specialization, target, dump);
    return amd::Binary{binary.entry, binary.plan, {.bytes = std::move(binary.artifacts.bytes)}};
  });
}

}  // namespace
}  // namespace detail

Device Device::amd(int index) { return detail::amd::open_device(index, detail::load_for_amd); }

bool detail::has_amd_gpu() { return amd::has_gpu(); }

detail::Artifacts detail::compile_for_amd(const ir::Function& optimized, const ir::Specialization& specialization,
                                          const gpu::Target& target, const Dump& dump) {
  return compile_and_dump(optimized, specialization, target, dump).artifacts;
}

}  // namespace safetile
