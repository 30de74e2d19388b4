#include "translate/verify/binding.hpp"

#include <fmt/format.h>

namespace safetile::detail::port {
namespace {

Binding binding_of(const HostParameter& parameter, const Signature& signature) {
  const std::int64_t size = size_of(parameter.type);
  const auto misfit = [&] { return CannotVerify("the original has nothing that fits the port's " + parameter.name); };
  for (int i = 0; i < std::ssize(signature.buffers); ++i) {
    const Buffer& buffer = signature.buffers[i];
    if (buffer.is_variable() && buffer.name == parameter.variable) {
      const std::int64_t rest = buffer.variable_bytes - parameter.offset;
      const std::int64_t bytes = parameter.is_tensor ? std::min(parameter.variable_bytes, rest) : size;
      if (parameter.offset < 0 || bytes < size || bytes > rest) throw misfit();
      return {.buffer = i, .offset = parameter.offset, .bytes = bytes / size * size};
    }
    const bool is_same_pointer = buffer.argument == parameter.argument && buffer.offset == parameter.offset;
    if (parameter.is_tensor && !buffer.is_variable() && is_same_pointer) return {.buffer = i};
  }
  if (!parameter.variable.empty()) return {.bytes = std::max(size, parameter.variable_bytes)};
  if (parameter.argument < 0 || parameter.argument >= std::ssize(signature.argument_bytes)) throw misfit();
  const std::int64_t rest = signature.argument_bytes[parameter.argument] - parameter.offset;
  if (parameter.offset < 0 || rest < size) throw misfit();
  // A tensor here is an array in a struct.
  return {.argument = parameter.argument,
          .offset = parameter.offset,
          .bytes = parameter.is_tensor ? rest / size * size : size};
}

}  // namespace

BoundKernel bind(const clang::FunctionDecl& original, const Port& port) {
  std::set<std::string> variables;
  for (const HostParameter& parameter : port.parameters) variables.insert(parameter.variable);
  BoundKernel kernel{
      compile_for_emulator(original, variables), {port.block, port.shared_bytes, port.uses_tensor_cores}, {}};

  for (const HostParameter& parameter : port.parameters) {
    const Binding& binding = kernel.bindings.emplace_back(binding_of(parameter, kernel.program.signature));
    if (binding.buffer < 0 || binding.bytes >= 0) continue;
    Buffer& buffer = kernel.program.signature.buffers[binding.buffer];
    buffer.size_unit = size_of(parameter.type);
    // Bytes that a kernel casts have no type in its signature but the port's.
    if (buffer.is_untyped && size_of(parameter.type) > 1) {
      buffer.fields = {{.name = "", .type = parameter.type}};
      buffer.stride = size_of(parameter.type);
    }
  }
  return kernel;
}

std::string port_call(const Port& port) {
  std::string arguments;
  for (std::size_t i = 0; i < port.parameters.size(); ++i) {
    const HostParameter& parameter = port.parameters[i];
    arguments += fmt::format("\n      arguments.{}<{}{}>({}),", parameter.is_tensor ? "tensor" : "number",
                             parameter.is_tensor && !parameter.written ? "const " : "", name_of(parameter.type), i);
  }
  return fmt::format(
      R"(safetile::Op<> safetile::detail::port::call_port([[maybe_unused]] Arguments& arguments, Grid grid) {{
  namespace st = safetile;
  return ::ported::{}({}
      grid);
}}
)",
      port.name, arguments);
}

}  // namespace safetile::detail::port
