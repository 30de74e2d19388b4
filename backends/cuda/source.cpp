#include "backends/cuda/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "backends/cuda/source_asm.hpp"
#include "backends/cuda/source_helpers.hpp"
#include "backends/gpu/source/printer.hpp"
#include "backends/gpu/source/scalar.hpp"

namespace safetile::detail::cuda {
namespace {

using gpu::bitcast;
using gpu::Code;
using gpu::Instruction;
using gpu::Reg;

class Printer : gpu::SourcePrinter {
 public:
  explicit Printer(const gpu::Program& program) : SourcePrinter(program, "") {}

  std::string print(int resident_blocks) {
    const gpu::LaunchPlan& plan = program().plan;
    // Twice, since a loop carries values back to earlier instructions.
    for (int pass = 0; pass < 2; ++pass) {
      gpu::walk(program().body, [&](const Instruction& instruction) {
        note_if_reinterpreted(instruction);
        if (applies_constant(instruction, Opcode::bit_and) && is_value(instruction.outputs[0]))
          masks_[instruction.outputs[0]] = instruction.inputs;
      });
    }
    find_settled();
    std::vector<std::string> maps;
    for (std::size_t i = 0; i < plan.tensor_maps.size(); ++i)
      maps.push_back(fmt::format("const __grid_constant__ TensorMap map{}", i));

    // Asking for one resident block gives setmaxnreg the register cap that it needs, and keeps ptxas from spilling a
    // product's sums to make room for a second block.
    if (program().schedule != "plain") resident_blocks = 1;
    std::string text = maps.empty() ? "" : "struct __align__(128) TensorMap { unsigned long long opaque[16]; };\n";
    text += fmt::format("extern \"C\" __global__ void __launch_bounds__({}{}){}\n", plan.threads,
                        resident_blocks > 0 ? fmt::format(", {}", resident_blocks) : "",
                        plan.cluster > 1 ? fmt::format(" __cluster_dims__({})", plan.cluster) : "");
    text += print_function(maps, plan.shared_bytes > 0 ? "  extern __shared__ __align__(1024) char shared[];\n" : "");
    return gpu::define_helpers(text, source_helpers()) + text;
  }

 private:
  bool applies_constant(const Instruction& instruction, Opcode opcode) const {
    return instruction.code == Code::compute && instruction.opcode == opcode &&
           dtype(instruction.outputs[0]) == DType::u32 &&
           program().registers[instruction.inputs[1]].kind == gpu::Register::Kind::constant;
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

  // ptxas contracts a product through any copy or change of sign, unless the product itself names its rounding.
  void find_settled() {
    std::vector<const Instruction*> instructions;
    gpu::walk(program().body, [&](const Instruction& instruction) { instructions.push_back(&instruction); });
    for (std::size_t known = -1; known != settled_.size();) {
      known = settled_.size();
      for (auto last = instructions.rbegin(); last != instructions.rend(); ++last) {
        const Instruction& instruction = **last;
        if (instruction.code != Code::compute && instruction.code != Code::move) continue;
        const Opcode opcode = instruction.opcode;
        const bool passes_on = instruction.code == Code::move || opcode == Opcode::select || opcode == Opcode::neg ||
                               opcode == Opcode::abs || opcode == Opcode::bitcast;
        if (opcode == Opcode::settle || (passes_on && settled_.contains(instruction.outputs[0])))
          settled_.insert(instruction.inputs.begin(), instruction.inputs.end());
      }
    }
  }

  std::string shuffle(const Instruction& instruction) const {
    const DType type = dtype(instruction.inputs[0]);
    const DType moved = size_of(type) == 8 ? DType::u64 : DType::u32;
    const std::string lane =
        instruction.inputs.size() > 1 ? name(instruction.inputs[1]) : std::to_string(instruction.index);
    return bitcast(fmt::format("__shfl{}_sync(~0u, {}, {})", instruction.code == Code::shuffle_xor ? "_xor" : "",
                               bitcast(name(instruction.inputs[0]), type, moved), lane),
                   moved, type);
  }

  std::string compute(const Instruction& instruction) const {
    std::vector<std::string> inputs = names(instruction.inputs);
    const DType result = dtype(instruction.outputs[0]);
    if (instruction.opcode == Opcode::settle) return inputs[0];
    if (instruction.opcode == Opcode::mul && is_float(result) && settled_.contains(instruction.outputs[0]))
      return fmt::format("__{}mul_rn({}, {})", result == DType::f32 ? 'f' : 'd', inputs[0], inputs[1]);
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
    return gpu::expression(instruction.opcode, result, dtype(instruction.inputs.back()), inputs);
  }

  std::string value(const Instruction& instruction) const override {
    switch (instruction.code) {
      case Code::compute: return compute(instruction);
      case Code::add_elements:
        return fmt::format("st_advance({}, {}, {})", name(instruction.inputs[0]), name(instruction.inputs[1]),
                           instruction.index);
      case Code::thread_id: return "threadIdx.x";
      case Code::block_id: return "blockIdx.x";
      case Code::block_count: return "gridDim.x";
      case Code::shared_buffer:
        return fmt::format("(unsigned)__cvta_generic_to_shared(shared) + {}", instruction.offset);
      case Code::shuffle_xor:
      case Code::shuffle_from: return shuffle(instruction);
      default: return SourcePrinter::value(instruction);
    }
  }

  std::string statement(const Instruction& instruction) const override { return asm_statement(program(), instruction); }

  std::set<Reg> reinterpreted_;     // Floats made by a bitcast.
  std::set<Reg> settled_;           // Values that a `settle` wants rounded.
  std::map<Reg, gpu::Regs> masks_;  // Words that a constant has masked, with the inputs of that.
};

}  // namespace

std::string print_source(const gpu::Program& program, int resident_blocks) {
  return Printer(program).print(resident_blocks);
}

}  // namespace safetile::detail::cuda
