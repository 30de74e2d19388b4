#include "backends/gpu/thread_ir_printer.hpp"

#include <fmt/core.h>

#include <array>
#include <string_view>
#include <utility>

#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

// The compiler spells the enumerator in the name of this function, so there is no second list to keep in step.
template <auto Enumerator>
const char* signature() {
  return __PRETTY_FUNCTION__;
}

template <std::size_t Limit, class Enum>
std::string_view spelling(Enum value) {
  const auto signatures = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{signature<static_cast<Enum>(I)>()...};
  }(std::make_index_sequence<Limit>{});
  const std::string_view text = signatures.at(static_cast<std::size_t>(value));
  const std::size_t start = text.rfind(':') + 1;
  return text.substr(start, text.rfind(']') - start);
}

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program) {}

  std::string print() {
    const LaunchPlan& plan = program_.plan;
    text_ = fmt::format("program {}: {} threads, {} shared bytes, cluster {}, {}{}\n", program_.name, plan.threads,
                        plan.shared_bytes, plan.cluster, program_.schedule, plan.persistent ? ", persistent" : "");
    for (int number = 0; const TensorMap& map : plan.tensor_maps) {
      text_ += fmt::format("tensor map {}: arg{}, axes {}, box {}{}, swizzle {}\n", number++, map.argument,
                           ir::to_string(map.axes), ir::to_string(map.box),
                           map.steps.empty() ? "" : ", steps " + ir::to_string(map.steps), map.swizzle_bytes);
    }
    for (int number = 0; const KernelParameter& parameter : plan.parameters) {
      text_ += fmt::format("parameter {}: {}", number++, spelling<16>(parameter.kind));
      if (parameter.argument >= 0) text_ += fmt::format(" of arg{}", parameter.argument);
      text_ += parameter.axis >= 0 ? fmt::format(", axis {}\n", parameter.axis) : "\n";
    }
    print(program_.body, 0);
    return text_;
  }

 private:
  std::string list(const Regs& regs, bool typed = false) const {
    std::string text;
    for (const Reg reg : regs) {
      const Register& facts = program_.registers[reg];
      if (!text.empty()) text += ", ";
      text += facts.kind == Register::Kind::constant
                  ? ir::format_element(facts.dtype, facts.bits)
                  : fmt::format("{}{}", facts.kind == Register::Kind::value ? '%' : '$', reg);
      if (typed) text += fmt::format(": {}", name_of(facts.dtype));
    }
    return text;
  }

  std::string attributes(const Instruction& instruction) const {
    const Code code = instruction.code;
    const MatrixInstruction& matrix = instruction.matrix;
    std::string text;
    if (code == Code::atomic_global || code == Code::atomic_shared)
      text += fmt::format(" {}", ir::name_of(instruction.combine));
    if (instruction.index != 0 || code == Code::parameter) text += fmt::format(" index={}", instruction.index);
    if (instruction.count != 0) text += fmt::format(" count={}", instruction.count);
    if (instruction.offset != 0) text += fmt::format(" offset={}", instruction.offset);
    if (instruction.dtype != DType::none) text += fmt::format(" {}", name_of(instruction.dtype));
    if (matrix.m != 0) text += fmt::format(" m{}n{}k{} {}", matrix.m, matrix.n, matrix.k, name_of(matrix.operand));
    if (matrix.a_transposed) text += " a_transposed";
    if (matrix.b_transposed) text += " b_transposed";
    if (matrix.overwrites) text += " overwrites";
    if (instruction.read_only) text += " read_only";
    if (instruction.transposed) text += " transposed";
    if (instruction.atomic) text += " atomic";
    if (instruction.guard != no_reg) text += " if " + list({instruction.guard});
    return text;
  }

  void end_line(Location location) {
    if (location.file != nullptr) {
      const std::string path = ir::to_string(location);
      const std::string place = path.substr(path.find_last_of('/') + 1);
      if (std::exchange(last_place_, place) != place) text_ += "  // " + place;
    }
    text_ += '\n';
  }

  void print(const Instructions& instructions, std::size_t depth) {
    const std::string indent(2 * depth, ' ');
    for (const Instruction& instruction : instructions) {
      text_ += indent + (instruction.outputs.empty() ? "" : list(instruction.outputs, true) + " = ");
      text_ += mnemonic(instruction);
      text_ += (instruction.inputs.empty() ? "" : " ") + list(instruction.inputs) + attributes(instruction);
      if (instruction.code == Code::compute_pair) text_ += fmt::format(" {}", ir::info(instruction.opcode).name);
      const bool has_region = instruction.code == Code::branch || instruction.code == Code::loop;
      if (has_region) text_ += " {";
      end_line(instruction.location);
      print(instruction.body, depth + 1);
      if (!instruction.otherwise.empty()) text_ += indent + "} else {\n";
      print(instruction.otherwise, depth + 1);
      if (has_region) text_ += indent + "}\n";
    }
  }

  const Program& program_;
  std::string last_place_;
  std::string text_;
};

}  // namespace

std::string_view mnemonic(const Instruction& instruction) {
  return instruction.code == Code::compute ? ir::info(instruction.opcode).name : spelling<96>(instruction.code);
}

std::string print(const Program& program) { return Printer(program).print(); }

}  // namespace safetile::detail::gpu
