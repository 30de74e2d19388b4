#include <safetile/errors.hpp>

#include <algorithm>
#include <thread>

#include "jit/targets.hpp"

#ifdef SAFETILE_HAS_CPU
#include "backends/cpu/compile.hpp"
#include "jit/cache/disk_cache.hpp"
#endif

namespace safetile {

#ifdef SAFETILE_HAS_CPU

namespace detail {
namespace {

HostCode load_for_cpu(const ir::Function& traced, const ir::Specialization& specialization) {
  // A kernel first launched by the destructor of a static still runs.
  if (cpu::llvm_has_exited()) return compile_for_reference(traced, specialization);
  const auto compile = [&](const Dump& dump) {
    return compile_for_cpu(dump.optimize(traced, specialization), specialization, dump).bytes;
  };
  const cpu::Executable code(
      cache::load_or_compile(traced, specialization, "cpu", cpu::Machine::host().identity(), compile));
  return [code](const ir::Invocation& invocation) { return code.run(invocation); };
}

}  // namespace

Artifacts compile_for_cpu(const ir::Function& optimized, const ir::Specialization& specialization, const Dump& dump) {
  cpu::ObjectCode code = cpu::generate(optimized, specialization);
  Artifacts artifacts{.source = std::move(code.source), .bytes = std::move(code.bytes)};
  dump.write("5-source.ll", artifacts.source);
  dump.write_binary("o", artifacts, optimized);
  return artifacts;
}

}  // namespace detail

Device Device::cpu() {
  static const Device device =
      detail::make_host_device("cpu", detail::load_for_cpu, false,
                               {.processors = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1)});
  return device;
}

#else

namespace {

[[noreturn]] void refuse_without_cpu() {
  throw DeviceError(
      "this build of safetile has no CPU back end; install LLVM 22 and oneTBB (apt install llvm-22-dev libtbb-dev) and "
      "build it again, or use Device::reference()");
}

}  // namespace

Device Device::cpu() { refuse_without_cpu(); }

detail::Artifacts detail::compile_for_cpu(const ir::Function& /*optimized*/,
                                          const ir::Specialization& /*specialization*/, const Dump& /*dump*/) {
  refuse_without_cpu();
}

#endif

}  // namespace safetile
