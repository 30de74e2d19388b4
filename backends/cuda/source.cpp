#include "backends/cuda/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "backends/cuda/source_asm.hpp"
#include "backends/cuda/source_scalar.hpp"

namespace safetile::detail::cuda {
namespace {

using gpu::Code;
using gpu::Instruction;
using gpu::Reg;

// NVRTC's time grows with the square of the number of loops that it unrolls.
constexpr int most_unrolled_loops = 12;

// A quote in a path breaks the PTX that NVRTC writes, and it garbles backslashes and all but ASCII.
std::string path_literal(std::string_view path) {
  std::string literal = "\"";
  for (const char letter : path)
    literal += letter < ' ' || letter > '~' || letter == '"' || letter == '\\' ? '_' : letter;
  return literal + '"';
}

class Printer {
 public:
  explicit Printer(const gpu::Program& program) : program_(program) {}

  std::string print() {
    const gpu::LaunchPlan& plan = program_.plan;
    std::string parameters;
    for (std::size_t i = 0; i < plan.tensor_maps.size(); ++i)
      parameters += fmt::format("const __grid_constant__ TensorMap map{}, ", i);
    for (std::size_t i = 0; i < plan.parameters.size(); ++i)
      parameters += fmt::format("{} p{}, ", c_type(plan.parameters[i].dtype), i);
    if (!parameters.empty()) parameters.resize(parameters.size() - 2);

    // Asking for one resident block gives setmaxnreg the register cap that it needs, and keeps ptxas from spilling a
    // product's sums to make room for a second block.
    const bool wants_registers = program_.schedule != "plain";
    std::set<Reg> variables;
    gpu::walk(program_.body, [&](const Instruction& instruction) {
      note_if_reinterpreted(instruction);
      if (applies_constant(instruction, Opcode::bit_and)) masks_[instruction.outputs[0]] = instruction.inputs;
      if (instruction.code == Code::loop && instruction.count != 1) ++unrollable_loops_;
      for (const gpu::Regs* regs : {&instruction.inputs, &instruction.outputs}) {
        for (const Reg reg : *regs) {
          if (program_.registers[reg].kind == gpu::Register::Kind::variable) variables.insert(reg);
        }
      }
    });
    if (!plan.tensor_maps.empty()) text_ += "struct __align__(128) TensorMap { unsigned long long opaque[16]; };\n";
    text_ += fmt::format("extern \"C\" __global__ void __launch_bounds__({}{}){}\n", plan.threads,
                         wants_registers ? ", 1" : "",
                         plan.cluster > 1 ? fmt::format(" __cluster_dims__({})", plan.cluster) : "");
    // The prologue counts as the first line that is known.
    gpu::walk(program_.body, [&](const Instruction& instruction) {
      note_if_reinterpreted(instruction);
      if (location_.file == nullptr) print_line_directive(instruction.location);
    });
    text_ += fmt::format("{}({}) {{\n", entry_name(program_), parameters);
    if (plan.shared_bytes > 0) text_ += "  extern __shared__ __align__(1024) char shared[];\n";
    for (const Reg reg : variables) text_ += fmt::format("  {} {};\n", c_type(dtype(reg)), name(reg));
    print(program_.body, 1);
    return helper_definitions(text_) + text_ + "}\n";
  }

 private:
  DType dtype(Reg reg) const { return program_.registers[reg].dtype; }
  std::string name(Reg reg) const { return name_of(program_, reg); }
  std::string declaration(Reg reg) const {
    return program_.registers[reg].kind == gpu::Register::Kind::value
               ? fmt::format("{} {}", c_type(dtype(reg)), name(reg))
               : name(reg);
  }

  bool applies_constant(const Instruction& instruction, Opcode opcode) const {
    return instruction.code == Code::compute && instruction.opcode == opcode &&
           dtype(instruction.outputs[0]) == DType::u32 &&
           program_.registers[instruction.inputs[1]].kind == gpu::Register::Kind::constant;
  }

  void note_if_reinterpreted(const Instruction& instruction) {
    if (instruction.code != Code::compute && instruction.code != Code::move) return;
    const Reg output = instruction.outputs[0];
    const bool passes_on =
        (instruction.code == Code::move || instruction.opcode == Opcode::select) &&
        std::ranges::any_of(instruction.inputs, [&](Reg input) { return reinterpreted_.contains(input); });
    if (passes_on || (instruction.opcode == Opcode::bitcast && ir::accepts(ir::Domain::real, dtype(output))))
      reinterpreted_.insert(output);
  }

  std::string shuffle(const Instruction& instruction) const {
    const DType type = dtype(instruction.inputs[0]);
    const DType moved = size_of(type) == 8 ? DType::u64 : DType::u32;
    return bitcast(fmt::format("__shfl{}_sync(~0u, {}, {})", instruction.code == Code::shuffle_xor ? "_xor" : "",
                               bitcast(name(instruction.inputs[0]), type, moved), instruction.index),
                   moved, type);
  }

  // The C++ expression for an instruction's one output; empty if it needs PTX.
  std::string value(const Instruction& instruction) const {
    std::vector<std::string> inputs;
    for (const Reg input : instruction.inputs) inputs.push_back(name(input));
    switch (instruction.code) {
      case Code::compute:
        // ptxas 13.0 folds the conversion of a choice between two integers' bits as if it were of their values. A
        // product with 1 stops that.
        if (instruction.opcode == Opcode::cast && reinterpreted_.contains(instruction.inputs[0])) {
          inputs[0] = fmt::format("st_settle_{}({})", detail::name_of(dtype(instruction.inputs[0])), inputs[0]);
        }
        // ptxas would spend two instructions, sooner than a register for one of the two constants.
        if (applies_constant(instruction, Opcode::bit_or) && masks_.contains(instruction.inputs[0])) {
          const gpu::Regs& mask = masks_.at(instruction.inputs[0]);
          return fmt::format("st_and_or({}, {}, {})", name(mask[0]), name(mask[1]), inputs[1]);
        }
        return expression(instruction.opcode, dtype(instruction.outputs[0]), dtype(instruction.inputs.back()), inputs);
      case Code::move: return inputs[0];
      case Code::pack: {
        std::string word;
        for (std::size_t i = 0; i < inputs.size(); ++i) {
          word += fmt::format("{}(unsigned)({}){} << {}", i == 0 ? "" : " | ",
                              c_type(bits_type(dtype(instruction.inputs[i]))), inputs[i], 32 * i / inputs.size());
        }
        return word;
      }
      case Code::unpack: {
        const DType element = dtype(instruction.outputs[0]);
        return fmt::format("({})({} >> {})", c_type(element), inputs[0], 8 * size_of(element) * instruction.index);
      }
      case Code::thread_id: return "threadIdx.x";
      case Code::block_id: return "blockIdx.x";
      case Code::block_count: return "gridDim.x";
      case Code::parameter: return fmt::format("p{}", instruction.index);
      case Code::shared_buffer:
        return fmt::format("(unsigned)__cvta_generic_to_shared(shared) + {}", instruction.offset);
      case Code::shuffle_xor:
      case Code::shuffle_from: return shuffle(instruction);
      default: return "";
    }
  }

  // Each statement needs its own, or it would count as the line after the last.
  void print_line_directive(Location location) {
    if (location.file == nullptr || location.line <= 0) location = location_;
    if (location.file == nullptr) return;
    const bool same_file = location_.file != nullptr && std::string_view(location.file) == location_.file;
    text_ += fmt::format("#line {}{}\n", location.line, same_file ? "" : " " + path_literal(location.file));
    location_ = location;
  }

  void print(const gpu::Instructions& instructions, std::size_t depth) {
    const std::string indent(2 * depth, ' ');
    for (const Instruction& instruction : instructions) {
      print_line_directive(instruction.location);
      if (instruction.code == Code::branch) {
        text_ += fmt::format("{}if ({}) {{\n", indent, name(instruction.inputs[0]));
        print(instruction.body, depth + 1);
        if (!instruction.otherwise.empty()) text_ += indent + "} else {\n";
        print(instruction.otherwise, depth + 1);
        text_ += indent + "}\n";
      } else if (instruction.code == Code::loop) {
        const bool stays_rolled = instruction.count == 1 || unrollable_loops_ > most_unrolled_loops;
        text_ += (stays_rolled ? "#pragma unroll 1\n" : "") + indent + "for (;;) {\n";
        print(instruction.body, depth + 1);
        text_ += indent + "}\n";
      } else if (instruction.code == Code::exit_unless) {
        text_ += fmt::format("{}if (!{}) break;\n", indent, name(instruction.inputs[0]));
      } else if (const std::string computed = value(instruction); !computed.empty()) {
        text_ += fmt::format("{}{} = {};\n", indent, declaration(instruction.outputs[0]), computed);
      } else {
        text_ += indent;
        for (const Reg output : instruction.outputs) {
          if (program_.registers[output].kind == gpu::Register::Kind::value) text_ += declaration(output) + "; ";
        }
        text_ += asm_statement(program_, instruction) + "\n";
      }
    }
  }

  const gpu::Program& program_;
  std::set<Reg> reinterpreted_;     // Floats made by a bitcast.
  std::map<Reg, gpu::Regs> masks_;  // Words that a constant has masked, with the inputs of that.
  std::string text_;
  Location location_;
  int unrollable_loops_ = 0;
};

}  // namespace

std::string entry_name(const gpu::Program& program) {
  // The prefix keeps a kernel called "exp" or "float" from clashing with CUDA's own names.
  std::string name = "safetile_";
  for (const char letter : program.name) name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
  return name;
}

std::string print_source(const gpu::Program& program) { return Printer(program).print(); }

}  // namespace safetile::detail::cuda
