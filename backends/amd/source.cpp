#include "backends/amd/source.hpp"

#include <fmt/format.h>

#include "backends/amd/source_helpers.hpp"
#include "backends/amd/source_statements.hpp"
#include "backends/gpu/source/printer.hpp"
#include "backends/gpu/source/scalar.hpp"

namespace safetile::detail::amd {
namespace {

using gpu::bitcast;
using gpu::Code;
using gpu::Instruction;

// By the cheapest means: DPP within a row of 16 lanes, a swizzle within 32, and else a permutation.
std::string shuffle_word(const Instruction& instruction, const std::string& word) {
  const int index = instruction.index;
  if (instruction.code == Code::shuffle_from) return fmt::format("__builtin_amdgcn_readlane({}, {})", word, index);
  if (index < 4 || index == 8) {
    constexpr int same_quad = 0b11'10'01'00;
    constexpr int rotate_row_by_8 = 0x128;
    return fmt::format("__builtin_amdgcn_update_dpp(0u, {}, {:#x}, 0xF, 0xF, true)", word,
                       index == 8 ? rotate_row_by_8 : same_quad ^ index * 0b01'01'01'01);
  }
  if (index < 32) return fmt::format("__builtin_amdgcn_ds_swizzle({}, {:#x})", word, index << 10 | 0x1F);
  return fmt::format("__builtin_amdgcn_ds_bpermute((st_lane() ^ {}) * 4, {})", index, word);
}

class Printer : gpu::SourcePrinter {
 public:
  // Registers start as zero: LLVM takes a path that uses an unset value to be one that never runs.
  Printer(const gpu::Program& program, const gpu::Target& target) : SourcePrinter(program, "{}"), target_(target) {}

  std::string print() {
    const gpu::LaunchPlan& plan = program().plan;
    // The only array lies at address 0. Addresses are plain numbers, whose constant parts fold into instructions.
    const std::string reserve_shared = fmt::format(
        "  __attribute__((shared, aligned(1024))) static char shared[{}];\n"
        "  asm volatile(\"\" :: \"s\"((Shared<char>*)shared));\n",
        plan.shared_bytes);
    const std::string function =
        fmt::format("extern \"C\" __attribute__((global, amdgpu_flat_work_group_size({0}, {0}))) void\n",
                    plan.threads) +
        print_function({}, plan.shared_bytes > 0 ? reserve_shared : "");
    return std::string(source_preamble()) + gpu::define_helpers(function, source_helpers()) + function;
  }

 private:
  std::string shuffle(const Instruction& instruction) const {
    const DType type = dtype(instruction.inputs[0]);
    const DType moved = size_of(type) == 8 ? DType::u64 : DType::u32;
    const std::string bits = bitcast(name(instruction.inputs[0]), type, moved);
    const auto word = [&](int shift) {
      const std::string part = fmt::format("(unsigned)({} >> {})", bits, shift);
      if (instruction.inputs.size() == 1) return "(unsigned)" + shuffle_word(instruction, part);
      return fmt::format("(unsigned)__builtin_amdgcn_ds_bpermute({} * 4, {})", name(instruction.inputs[1]), part);
    };
    return bitcast(moved == DType::u32 ? word(0) : fmt::format("(unsigned long long){} << 32 | {}", word(32), word(0)),
                   moved, type);
  }

  std::string value(const Instruction& instruction) const override {
    switch (instruction.code) {
      case Code::pack_cast:
        return fmt::format("st_pack_{}({})", detail::name_of(instruction.dtype),
                           fmt::join(names(instruction.inputs), ", "));
      case Code::thread_id: return "__builtin_amdgcn_workitem_id_x()";
      case Code::block_id: return "__builtin_amdgcn_workgroup_id_x()";
      case Code::block_count:
        // The dispatch packet has the number of threads in its fourth word, so no hidden argument is needed.
        return fmt::format("((const unsigned*)__builtin_amdgcn_dispatch_ptr())[3] / {}", program().plan.threads);
      case Code::shared_buffer: return std::to_string(instruction.offset);
      case Code::shuffle_xor:
      case Code::shuffle_from: return shuffle(instruction);
      default: return SourcePrinter::value(instruction);
    }
  }

  std::string statement(const Instruction& instruction) const override {
    return print_statement(program(), target_, instruction);
  }

  const gpu::Target& target_;
};

}  // namespace

std::string print_source(const gpu::Program& program, const gpu::Target& target) {
  return Printer(program, target).print();
}

}  // namespace safetile::detail::amd
