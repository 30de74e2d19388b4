#include "backends/cuda/source_asm.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "backends/gpu/source/printer.hpp"
#include "backends/gpu/source/scalar.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::cuda {
namespace {

using gpu::bitcast;
using gpu::bits_type;
using gpu::c_type;
using gpu::Code;
using gpu::Instruction;
using gpu::Reg;
using gpu::Regs;

// PTX has no 8-bit registers, so bytes travel in 16-bit ones.
char constraint(DType dtype) {
  if (dtype == DType::f32) return 'f';
  if (dtype == DType::f64) return 'd';
  return size_of(dtype) == 8 ? 'l' : size_of(dtype) == 4 ? 'r' : 'h';
}

// One asm statement. Outputs must be named before inputs, since that is how they are numbered.
class Asm {
 public:
  Asm(const gpu::Program& program, const Instruction& instruction) : program_(program), instruction_(instruction) {}

  DType dtype(Reg reg) const { return program_.registers[reg].dtype; }

  /// "{%0, %1}" for the instruction's outputs, which start from `initial` if there is one.
  std::string outputs(std::span<const Reg> initial = {}) {
    std::string list;
    for (std::size_t i = 0; i < instruction_.outputs.size(); ++i) {
      const Reg reg = instruction_.outputs[i];
      std::string name = name_of(program_, reg);
      if (size_of(dtype(reg)) == 1) {
        before_ += "unsigned short byte; ";
        after_ += fmt::format(" {} = byte;", std::exchange(name, "byte"));
      }
      if (!initial.empty() && initial[i] != reg)
        before_ += fmt::format("{} = {}; ", name, name_of(program_, initial[i]));
      append(outputs_, fmt::format("\"{}{}\"({})", initial.empty() ? '=' : '+', constraint(dtype(reg)), name));
      append(list, fmt::format("%{}", count_++));
    }
    return "{" + list + "}";
  }

  std::string input(char kind, const std::string& value) {
    append(inputs_, fmt::format("\"{}\"({})", kind, value));
    return fmt::format("%{}", count_++);
  }

  std::string input(std::size_t index) {
    const Reg reg = instruction_.inputs[index];
    return input(constraint(dtype(reg)), (size_of(dtype(reg)) == 1 ? "(unsigned short)" : "") + name_of(program_, reg));
  }

  std::string inputs(std::size_t first, std::size_t count) {
    std::string list;
    for (std::size_t i = first; i < first + count; ++i) append(list, input(i));
    return "{" + list + "}";
  }
  std::string inputs_from(std::size_t first) { return inputs(first, instruction_.inputs.size() - first); }

  std::string address() {
    return fmt::format("[{}{}]", input(0), instruction_.offset == 0 ? "" : fmt::format("+{}", instruction_.offset));
  }
  std::string tensor_map() { return input('l', fmt::format("&map{}", instruction_.index)); }

  /// `ptx` is guarded; `setup` comes before it.
  std::string finish(const std::string& ptx, const std::string& setup = "", bool touches_memory = true) {
    std::string text = setup + ptx + ";";
    if (instruction_.guard != gpu::no_reg) {
      text = fmt::format("{}.reg .pred p; setp.ne.b32 p, {}, 0; @p {};", setup,
                         input('r', "(int)" + name_of(program_, instruction_.guard)), ptx);
    }
    if (text.size() > ptx.size() + 1) text = "{" + text + "}";
    const std::string statement = fmt::format("asm volatile(\"{}\" : {} : {}{});", text, outputs_, inputs_,
                                              touches_memory ? " : \"memory\"" : "");
    return before_.empty() ? statement : "{ " + before_ + statement + after_ + " }";
  }

 private:
  static void append(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

  const gpu::Program& program_;
  const Instruction& instruction_;
  std::string outputs_;
  std::string inputs_;
  std::string before_;
  std::string after_;
  int count_ = 0;
};

std::string vector_suffix(DType dtype, std::size_t count) {
  return fmt::format("{}.b{}", count > 1 ? fmt::format(".v{}", count) : "", 8 * size_of(dtype));
}

std::string load(Asm& a, const Instruction& instruction) {
  const std::string to = a.outputs(std::span(instruction.inputs).subspan(1));
  const char* space = instruction.code == Code::load_shared ? "shared"
                      : instruction.atomic                  ? "relaxed.gpu.global"
                      : instruction.streaming               ? (instruction.read_only ? "global.cs.nc" : "global.cs")
                      : instruction.read_only               ? "global.nc"
                                                            : "global";
  return a.finish(
      fmt::format("ld.{}{} {}, {}", space, vector_suffix(a.dtype(instruction.outputs[0]), instruction.outputs.size()),
                  to, a.address()),
      "", !instruction.read_only);
}

std::string store(Asm& a, const Instruction& instruction) {
  const char* space = instruction.code == Code::store_shared ? "shared"
                      : instruction.atomic                   ? "relaxed.gpu.global"
                      : instruction.streaming                ? "global.cs"
                                                             : "global";
  const std::string to = a.address();
  return a.finish(fmt::format("st.{}{} {}, {}", space,
                              vector_suffix(a.dtype(instruction.inputs[1]), instruction.inputs.size() - 1), to,
                              a.inputs_from(1)));
}

// The operation and type of the chip's own atomic; empty if it has none.
std::string native_atomic(Combine how, DType dtype) {
  const int bits = 8 * size_of(dtype);
  if (how == Combine::add && dtype == DType::f16) return "add.noftz.f16";
  if (bits < 32) return "";
  switch (how) {
    case Combine::add: return dtype == DType::tf32 ? "" : fmt::format("add.{}{}", is_float(dtype) ? 'f' : 'u', bits);
    case Combine::min:
    case Combine::max:
      return is_float(dtype) ? "" : fmt::format("{}.{}{}", ir::name_of(how), is_signed(dtype) ? 's' : 'u', bits);
    case Combine::exchange: return fmt::format("exch.b{}", bits);
    case Combine::compare_exchange: return fmt::format("cas.b{}", bits);
    default: return fmt::format("{}.b{}", ir::name_of(how), bits);
  }
}

// Swaps the word around the element until no other thread has changed it meanwhile.
std::string emulated_atomic(const gpu::Program& program, const Instruction& instruction, DType dtype) {
  const DType word = size_of(dtype) == 8 ? DType::u64 : DType::u32;
  const bool global = instruction.code == Code::atomic_global;
  const Reg address = instruction.inputs[0];
  return fmt::format(
      "if ({guard}) {{ const {pointer} at = {address} + {offset}; const int shift = at % {bytes} * 8; {word} seen = 0, "
      "guess; {type} old; "
      "do {{ guess = seen; old = {old}; const {word} next = guess & ~(({word}){ones}ull << shift) | ({word}){next} << "
      "shift; "
      "asm volatile(\"atom.relaxed.{space}.cas.b{bits} %0, [%1], %2, %3;\" : \"={kind}\"(seen) : \"{pointer_kind}\"(at "
      "- at % {bytes}), "
      "\"{kind}\"(guess), \"{kind}\"(next) : \"memory\"); }} while (seen != guess);{result} }}",
      fmt::arg("guard", instruction.guard == gpu::no_reg ? "true" : name_of(program, instruction.guard)),
      fmt::arg("pointer", c_type(program.registers[address].dtype)), fmt::arg("address", name_of(program, address)),
      fmt::arg("offset", instruction.offset), fmt::arg("bytes", size_of(word)), fmt::arg("word", c_type(word)),
      fmt::arg("type", c_type(dtype)), fmt::arg("old", bitcast("guess >> shift", bits_type(dtype), dtype)),
      fmt::arg("ones", ~Bits{0} >> (64 - 8 * size_of(dtype))),
      fmt::arg("next", fmt::format("({})({})", c_type(bits_type(dtype)),
                                   bitcast(updated_value(program, instruction), dtype, bits_type(dtype)))),
      fmt::arg("space", global ? "gpu.global" : "cta.shared"), fmt::arg("bits", 8 * size_of(word)),
      fmt::arg("kind", constraint(word)), fmt::arg("pointer_kind", global ? 'l' : 'r'),
      fmt::arg("result",
               instruction.outputs.empty() ? "" : fmt::format(" {} = old;", name_of(program, instruction.outputs[0]))));
}

std::string atomic(const gpu::Program& program, Asm& a, const Instruction& instruction) {
  const DType dtype = a.dtype(instruction.inputs[1]);
  const std::string operation = native_atomic(instruction.combine, dtype);
  if (operation.empty()) return emulated_atomic(program, instruction, dtype);
  const bool swaps = instruction.combine == Combine::exchange || instruction.combine == Combine::compare_exchange;
  std::string old = swaps ? "_, " : "";
  if (!instruction.outputs.empty()) old = a.outputs().substr(1, 2) + ", ";
  std::string operands = a.address();
  if (instruction.combine == Combine::compare_exchange) operands += ", " + a.input(2);
  return a.finish(fmt::format("{}.relaxed.{}.{} {}{}, {}", old.empty() ? "red" : "atom",
                              instruction.code == Code::atomic_global ? "gpu.global" : "cta.shared", operation, old,
                              operands, a.input(1)));
}

// The name that matrix instructions have for a type.
std::string ptx_type(DType dtype) {
  if (dtype == DType::i8) return "s8";
  const std::string name = detail::name_of(dtype);
  return name.starts_with("f8") ? name.substr(2) : name;
}

const char* ptx_sum_type(const gpu::MatrixInstruction& matrix) { return is_float(matrix.operand) ? "f32" : "s32"; }

std::string mma(Asm& a, const Instruction& instruction) {
  const gpu::MatrixInstruction& matrix = instruction.matrix;
  constexpr std::size_t warp_bytes = 32 * 4;
  const std::size_t a_words = matrix.m * matrix.k * size_of(matrix.operand) / warp_bytes;
  const std::size_t b_words = matrix.n * matrix.k * size_of(matrix.operand) / warp_bytes;
  const std::string sums = a.outputs();
  const std::string left = a.inputs(0, a_words);
  const std::string right = a.inputs(a_words, b_words);
  return a.finish(fmt::format("mma.sync.aligned.m{0}n{1}k{2}.row.col.{3}.{4}.{4}.{3} {5}, {6}, {7}, {8}", matrix.m,
                              matrix.n, matrix.k, ptx_sum_type(matrix), ptx_type(matrix.operand), sums, left, right,
                              a.inputs_from(a_words + b_words)),
                  "", false);
}

std::string warpgroup_mma(Asm& a, const Instruction& instruction) {
  const gpu::MatrixInstruction& matrix = instruction.matrix;
  const bool a_in_registers = instruction.inputs.size() > 2;
  const std::string sums = matrix.overwrites && !matrix.stays_in_place ? a.outputs() : a.outputs(instruction.outputs);
  const std::string left = a_in_registers ? a.inputs(0, instruction.inputs.size() - 1) : a.input(0);
  // Only floats can be negated, and only those of 16 bits transposed.
  std::string flags = matrix.overwrites ? "0" : "1";
  if (is_float(matrix.operand)) flags += ", 1, 1";
  if (size_of(matrix.operand) == 2) {
    if (!a_in_registers) flags += fmt::format(", {:d}", matrix.a_transposed);
    flags += fmt::format(", {:d}", matrix.b_transposed);
  }
  return a.finish(fmt::format("wgmma.mma_async.sync.aligned.m{0}n{1}k{2}.{3}.{4}.{4} {5}, {6}, {7}, {8}", matrix.m,
                              matrix.n, matrix.k, ptx_sum_type(matrix), ptx_type(matrix.operand), sums, left,
                              a.input(instruction.inputs.size() - 1), flags));
}

std::string pack_cast(const gpu::Program& program, const Instruction& instruction) {
  const auto input = [&](std::size_t index) { return name_of(program, instruction.inputs[index]); };
  const std::string word = name_of(program, instruction.outputs[0]);
  const char* type = detail::name_of(instruction.dtype);
  if (gpu::is_fp8(instruction.dtype)) {
    return fmt::format("{0} = __byte_perm(st_pair_{1}({2}, {3}), st_pair_{1}({4}, {5}), 0x5410);", word, type, input(0),
                       input(1), input(2), input(3));
  }
  return fmt::format(R"(asm("cvt.rn.{}x2.f32 %0, %2, %1;" : "=r"({}) : "f"({}), "f"({}));)", type, word, input(0),
                     input(1));
}

std::string barrier(Asm& a, const Instruction& instruction) {
  return a.finish(fmt::format("bar.{} {}, {}", instruction.code == Code::barrier ? "sync" : "arrive",
                              instruction.inputs.empty() ? std::to_string(instruction.index) : a.input(0),
                              instruction.count));
}

std::string tensor_copy(Asm& a, const Instruction& instruction) {
  const bool loads = instruction.code == Code::tensor_load;
  const std::size_t first = loads ? 2 : 1;
  const std::size_t rank = instruction.inputs.size() - first;
  const std::string shared = a.address();
  const std::string map = a.tensor_map();
  const std::string global = fmt::format("[{}, {}]", map, a.inputs_from(first));
  if (!loads)
    return a.finish(fmt::format("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group {}, {}", rank, global, shared));
  const bool multicast = instruction.count > 1;
  return a.finish(
      fmt::format("cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes{} {}, {}, [{}]{}", rank,
                  multicast ? ".multicast::cluster" : "", shared, global, a.input(1),
                  multicast ? fmt::format(", {}", (1 << instruction.count) - 1) : ""));
}

std::string mbarrier(Asm& a, const Instruction& instruction) {
  if (instruction.code == Code::mbarrier_arrive && instruction.inputs.size() == 2) {
    const std::string local = a.input(0);
    return a.finish(fmt::format("mbarrier.arrive.shared::cluster.b64 _, [remote+{}]", instruction.offset),
                    fmt::format(".reg .b32 remote; mapa.shared::cluster.u32 remote, {}, {}; ", local, a.input(1)));
  }
  const std::string address = a.address();
  switch (instruction.code) {
    case Code::mbarrier_init:
      return a.finish(fmt::format("mbarrier.init.shared::cta.b64 {}, {}", address, instruction.count));
    case Code::mbarrier_arrive: return a.finish("mbarrier.arrive.shared::cta.b64 _, " + address);
    case Code::mbarrier_expect:
      return a.finish(fmt::format("mbarrier.arrive.expect_tx.shared::cta.b64 _, {}, {}", address, instruction.count));
    default:
      return a.finish("@!done bra again",
                      fmt::format(".reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, {}, {}; ",
                                  address, a.input(1)));
  }
}

// NVRTC knows printf with no header, and turns it into vprintf.
std::string print_call(const gpu::Program& program, const Instruction& instruction) {
  std::string call = "printf(\"";
  for (const char letter : program.formats[instruction.index]) {
    const bool plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' && letter != '?';
    call += plain ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  call += '"';
  for (const Reg input : instruction.inputs) call += ", " + name_of(program, input);
  return fmt::format("if ({}) {});", instruction.guard == gpu::no_reg ? "true" : name_of(program, instruction.guard),
                     call);
}

// Empty statements that keep the compiler from moving the work on these registers across a fence or wait.
std::string pins(const gpu::Program& program, const Regs& regs) {
  std::string text;
  for (const Reg reg : regs) {
    const gpu::Register& pinned = program.registers[reg];
    if (pinned.kind == gpu::Register::Kind::constant) continue;
    text += fmt::format(" asm volatile(\"\" : \"+{}\"({}));", constraint(pinned.dtype), name_of(program, reg));
  }
  return text;
}

}  // namespace

std::string asm_statement(const gpu::Program& program, const Instruction& instruction) {
  Asm a(program, instruction);
  const int count = instruction.count;
  const char* transposed = instruction.transposed ? ".trans" : "";
  switch (instruction.code) {
    case Code::pack_cast: return pack_cast(program, instruction);
    case Code::load_global:
    case Code::load_shared: return load(a, instruction);
    case Code::store_global:
    case Code::store_shared: return store(a, instruction);
    case Code::atomic_global:
    case Code::atomic_shared: return atomic(program, a, instruction);
    case Code::raise: {
      // The flag is in host memory. A warp's stores to it merge into one, where each atomic would cross the bus alone.
      const std::string flag = a.address();
      return a.finish(fmt::format("st.relaxed.gpu.global.u32 {}, {}", flag,
                                  instruction.inputs.size() > 1 ? a.input(1) : std::to_string(instruction.index)));
    }
    case Code::print: return print_call(program, instruction);
    case Code::load_matrix: {
      const std::string to = a.outputs();
      return a.finish(fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, {}", instruction.outputs.size(),
                                  transposed, to, a.address()));
    }
    case Code::store_matrix: {
      const std::string to = a.address();
      return a.finish(fmt::format("stmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, {}", instruction.inputs.size() - 1,
                                  transposed, to, a.inputs_from(1)));
    }
    case Code::mma: return mma(a, instruction);
    case Code::warp_barrier: return a.finish("bar.warp.sync 0xffffffff");
    case Code::barrier:
    case Code::barrier_arrive: return barrier(a, instruction);
    case Code::barrier_any: {
      const std::string any = a.outputs().substr(1, 2);
      return a.finish(fmt::format("selp.b16 {}, 1, 0, v", any),
                      fmt::format(".reg .pred v; setp.ne.b16 v, {}, 0; bar.red.or.pred v, {}, {}, v; ", a.input(0),
                                  instruction.index, instruction.count));
    }
    case Code::cluster_barrier: return a.finish("barrier.cluster.wait", "barrier.cluster.arrive; ");
    case Code::copy_async: {
      const std::string to = a.address();
      const std::string from = a.input(1);
      return a.finish(fmt::format("cp.async.cg.shared.global {}, [{}], 16, {}", to, from, a.input(2)));
    }
    case Code::copy_commit: return a.finish("cp.async.commit_group");
    case Code::copy_wait: return a.finish(fmt::format("cp.async.wait_group {}", count));
    case Code::mbarrier_init:
    case Code::mbarrier_arrive:
    case Code::mbarrier_expect:
    case Code::mbarrier_wait: return mbarrier(a, instruction);
    case Code::tensor_load:
    case Code::tensor_store: return tensor_copy(a, instruction);
    case Code::store_commit: return a.finish("cp.async.bulk.commit_group");
    case Code::store_wait:
      return a.finish(fmt::format("cp.async.bulk.wait_group{} {}", instruction.read_only ? ".read" : "", count));
    case Code::proxy_fence: return a.finish("fence.proxy.async.shared::cta");
    case Code::warpgroup_mma: return warpgroup_mma(a, instruction);
    case Code::warpgroup_fence: return pins(program, instruction.inputs) + " " + a.finish("wgmma.fence.sync.aligned");
    case Code::warpgroup_commit: return a.finish("wgmma.commit_group.sync.aligned");
    case Code::warpgroup_wait:
      return a.finish(fmt::format("wgmma.wait_group.sync.aligned {}", count)) + pins(program, instruction.inputs);
    case Code::launch_dependents: return a.finish("griddepcontrol.launch_dependents");
    case Code::await_predecessor: return pins(program, instruction.inputs) + " " + a.finish("griddepcontrol.wait");
    case Code::set_registers:
      return a.finish(
          fmt::format("setmaxnreg.{}.sync.aligned.u32 {}", count > instruction.index ? "inc" : "dec", count));
    default: ir::internal_error("an instruction has no PTX");
  }
}

}  // namespace safetile::detail::cuda
