#include <safetile/errors.hpp>

#include <algorithm>
#include <thread>

#include "jit/targets.hpp"

#ifdef SAFETILE_HAS_CPU
#include "backends/cpu/compile.hpp"
#include "backends/cpu/portable.hpp"
#include "jit/cache/disk_cache.hpp"
#endif

namespace safetile {

#ifdef SAFETILE_HAS_CPU

namespace detail {
namespace {

HostCode running(const cpu::Executable& code) {
  return [code](const ir::Invocation& invocation) { return code.run(invocation); };
}

bool has_llvm() {
  static const bool is_present = [] {
    try {
      return !cpu::llvm_version().empty();
    } catch (const DeviceError& error) {
      warn("kernels that were not exported are interpreted, which is slow: ", error.what());
      return false;
    }
  }();
  return is_present;
}

HostCode load_for_cpu(const ir::Function& traced, const ir::Specialization& specialization) {
  // A kernel first launched by the destructor of a static still runs.
  if (cpu::llvm_has_exited() || !has_llvm()) return compile_for_reference(traced, specialization);
  const auto compile = [&](const Dump& dump) {
    return compile_for_cpu(dump.optimize(traced, specialization), specialization, dump).bytes;
  };
  return running(
      cpu::Executable(cache::load_or_compile(traced, specialization, "cpu", cpu::Machine::host().identity(), compile)));
}

}  // namespace

Artifacts compile_for_cpu(const ir::Function& optimized, const ir::Specialization& specialization, const Dump& dump) {
  cpu::ObjectCode code = cpu::generate(optimized, specialization);
  Artifacts artifacts{.source = std::move(code.source), .bytes = std::move(code.bytes)};
  dump.write("5-source.ll", artifacts.source);
  dump.write_binary("o", artifacts, optimized);
  return artifacts;
}

std::optional<std::string> find_cpu_level(std::string_view name) {
  for (const cpu::Level& level : cpu::levels()) {
    if (level.name == name || (name == "cpu" && level.runs_here)) return level.name;
  }
  return std::nullopt;
}

std::vector<std::string> cpu_levels_here() {
  std::vector<std::string> names;
  for (const cpu::Level& level : cpu::levels()) {
    if (level.runs_here) names.push_back(level.name);
  }
  return names;
}

std::vector<std::byte> export_for_cpu(const ir::Function& optimized, const ir::Specialization& specialization,
                                      std::string_view level) {
  const std::vector<cpu::Level> levels = cpu::levels();
  const cpu::Machine machine = std::ranges::find(levels, level, &cpu::Level::name)->machine();
  return cpu::link_library(cpu::generate(optimized, specialization, machine).bytes);
}

HostCode load_exported_for_cpu(std::span<const std::byte> library) {
  return running(cpu::Executable::from_library(library));
}

std::string describe_llvm() { return "LLVM " + cpu::llvm_version(); }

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

std::optional<std::string> detail::find_cpu_level(std::string_view name) {
  if (name == "cpu" || name == "aarch64" || name.starts_with("x86-64")) refuse_without_cpu();
  return std::nullopt;
}

std::vector<std::string> detail::cpu_levels_here() { return {}; }

std::vector<std::byte> detail::export_for_cpu(const ir::Function& /*optimized*/,
                                              const ir::Specialization& /*specialization*/,
                                              std::string_view /*level*/) {
  refuse_without_cpu();
}

detail::HostCode detail::load_exported_for_cpu(std::span<const std::byte> /*library*/) { refuse_without_cpu(); }

std::string detail::describe_llvm() { refuse_without_cpu(); }

#endif

}  // namespace safetile
