#include "ir/interpreter.hpp"
#include "ir/passes/bind_partitions.hpp"
#include "jit/targets.hpp"

namespace safetile {

detail::HostCode detail::compile_for_reference(const ir::Function& traced, const ir::Specialization& specialization) {
  ir::Function bound = traced;
  ir::bind_partitions(bound, specialization);
  return [bound = std::move(bound)](const ir::Invocation& invocation) { return ir::interpret(bound, invocation); };
}

Device Device::reference() {
  static const Device device = detail::make_host_device("reference", detail::compile_for_reference);
  return device;
}

}  // namespace safetile
