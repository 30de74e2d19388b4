#include "ir/interpreter.hpp"
#include "ir/passes/bind_partitions.hpp"
#include "jit/targets.hpp"
#include "runtime/process.hpp"

namespace safetile {

detail::HostCode detail::compile_for_reference(const ir::Function& traced, const ir::Specialization& specialization) {
  const Dump dump(traced, specialization, "reference");
  ir::Function bound = traced;
  ir::bind_partitions(bound, specialization);
  ++counters.compiles;
  return [bound = std::move(bound)](const ir::Invocation& invocation) { return ir::interpret(bound, invocation); };
}

Device Device::reference() {
  static const Device device = detail::make_host_device("reference", detail::compile_for_reference);
  return device;
}

}  // namespace safetile
