#include "backends/amd/source_statements.hpp"

#include <fmt/format.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <span>

#include "backends/gpu/source/printer.hpp"
#include "backends/gpu/source/scalar.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::amd {
namespace {

using gpu::bitcast;
using gpu::bits_type;
using gpu::c_type;
using gpu::Code;
using gpu::Instruction;
using gpu::Reg;

std::string vector_type(std::string_view element, std::size_t count) {
  return count == 1 ? std::string(element) : fmt::format("Vector<{}, {}>", element, count);
}

// The compiler may move no access to memory across it.
std::string pinned(std::string_view statement) {
  return fmt::format(R"({0} {1} {0})", R"(asm volatile("" ::: "memory");)", statement);
}

std::string fenced(std::string_view barrier, std::string_view scope) {
  return fmt::format(R"(__builtin_amdgcn_fence(__ATOMIC_RELEASE, "{1}"); __builtin_amdgcn_{0}(); )"
                     R"(__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "{1}");)",
                     barrier, scope);
}

struct MatrixBuiltin {
  std::string name;
  std::string operand;  ///< The type of A and of B.
};

MatrixBuiltin matrix_builtin(const gpu::MatrixInstruction& matrix) {
  const bool is_wmma = matrix.family == gpu::MatrixFamily::wmma;
  const std::size_t elements = is_wmma ? matrix.k : matrix.m * matrix.k / 64;
  const auto named = [&](std::string_view sum, std::string_view suffix, const std::string& operand) {
    // Instructions that came with CDNA3 or later have an underscore before the type.
    const bool is_newer = is_wmma || elements > 4;
    return MatrixBuiltin{fmt::format("__builtin_amdgcn_{}_{}_{}x{}x{}{}{}{}", is_wmma ? "wmma" : "mfma", sum, matrix.m,
                                     matrix.n, matrix.k, is_newer ? "_" : "", suffix, is_wmma ? "_w32" : ""),
                         operand};
  };
  switch (matrix.operand) {
    case DType::f16: return named("f32", "f16", vector_type("_Float16", elements));
    case DType::bf16:
      if (elements == 8) return named("f32", "bf16", vector_type("__bf16", elements));
      return named("f32", is_wmma ? "bf16" : "bf16_1k", vector_type("short", elements));
    case DType::f8e4m3: return named("f32", "fp8_fp8", "long");
    case DType::f8e5m2: return named("f32", "bf8_bf8", "long");
    case DType::f32: return named("f32", "f32", "float");
    default:
      ir::expect(matrix.operand == DType::i8 || (is_wmma && matrix.operand == DType::u8),
                 "a type has no matrix instruction");
      return named("i32", is_wmma ? "iu8" : "i8", elements == 8 ? "long" : vector_type("int", elements / 4));
  }
}

class Statement {
 public:
  Statement(const gpu::Program& program, const gpu::Target& target, const Instruction& instruction)
      : program_(program), target_(target), instruction_(instruction), inputs_(instruction.inputs) {}

  std::string print() const {
    if (instruction_.guard == gpu::no_reg) return unguarded();
    std::string fallbacks;
    const bool loads = instruction_.code == Code::load_global || instruction_.code == Code::load_shared;
    for (std::size_t i = 1; loads && i < inputs_.size(); ++i)
      fallbacks += fmt::format(" {} = {};", name(instruction_.outputs[i - 1]), name(inputs_[i]));
    return fmt::format("if ({}) {{ {} }}{}", name(instruction_.guard), unguarded(),
                       fallbacks.empty() ? "" : " else {" + fallbacks + " }");
  }

 private:
  DType dtype(Reg reg) const { return program_.registers[reg].dtype; }
  std::string name(Reg reg) const { return name_of(program_, reg); }
  std::string bits(Reg reg) const { return bitcast(name(reg), dtype(reg), bits_type(dtype(reg))); }
  std::string bits_vector(std::span<const Reg> regs) const {
    return vector_type(c_type(bits_type(dtype(regs[0]))), regs.size());
  }
  bool is_shared() const { return size_of(dtype(inputs_[0])) == gpu::word_bytes; }

  // The bits of some registers, as one value.
  std::string gather(std::span<const Reg> regs) const {
    std::vector<std::string> elements;
    for (const Reg reg : regs) elements.push_back(bits(reg));
    return regs.size() == 1 ? elements[0] : fmt::format("{}{{{}}}", bits_vector(regs), fmt::join(elements, ", "));
  }

  // Gives the bits of a value to the outputs.
  std::string scatter(const std::string& value) const {
    const gpu::Regs& outputs = instruction_.outputs;
    if (outputs.empty()) return value + ";";
    std::string text = fmt::format("{{ const auto all = __builtin_bit_cast({}, {});", bits_vector(outputs), value);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const DType type = dtype(outputs[i]);
      text += fmt::format(" {} = {};", name(outputs[i]),
                          bitcast(outputs.size() == 1 ? "all" : fmt::format("all[{}]", i), bits_type(type), type));
    }
    return text + " }";
  }

  std::string pointer(std::string_view type, std::int64_t further = 0) const {
    return fmt::format("({0}<{1}>*)(({0}<char>*){2} + {3})", is_shared() ? "Shared" : "Global", type, name(inputs_[0]),
                       instruction_.offset + further);
  }

  std::string ordering() const {
    return fmt::format("__ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_{}", is_shared() ? "WORKGROUP" : "AGENT");
  }

  std::string element_pointer(DType element, std::size_t index = 0) const {
    return pointer(c_type(bits_type(element)), static_cast<std::int64_t>(index) * size_of(element));
  }

  std::string load() const {
    const gpu::Regs& outputs = instruction_.outputs;
    if (!instruction_.atomic) {
      const std::string from = pointer(bits_vector(outputs));
      return scatter(instruction_.streaming ? fmt::format("__builtin_nontemporal_load({})", from) : "*" + from);
    }
    std::vector<std::string> elements;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      elements.push_back(fmt::format("__hip_atomic_load({}, {})", element_pointer(dtype(outputs[i]), i), ordering()));
    return scatter(fmt::format("({}){{{}}}", bits_vector(outputs), fmt::join(elements, ", ")));
  }

  std::string store() const {
    const std::span values = inputs_.subspan(1);
    if (!instruction_.atomic) {
      const std::string to = pointer(bits_vector(values));
      return instruction_.streaming ? fmt::format("__builtin_nontemporal_store({}, {});", gather(values), to)
                                    : fmt::format("*{} = {};", to, gather(values));
    }
    std::string text;
    for (std::size_t i = 0; i < values.size(); ++i) {
      text += fmt::format("__hip_atomic_store({}, {}, {});", element_pointer(dtype(values[i]), i), bits(values[i]),
                          ordering());
    }
    return text;
  }

  // Where the chip has no such atomic, or one that would flush subnormals, LLVM makes a loop of its own.
  std::string atomic() const {
    const Reg value = inputs_[1];
    const DType type = dtype(value);
    const Combine how = instruction_.combine;
    if (how == Combine::exchange)
      return scatter(fmt::format("__hip_atomic_exchange({}, {}, {})", element_pointer(type), bits(value), ordering()));
    if (how != Combine::compare_exchange &&
        (is_integer(type) || (how == Combine::add && (type == DType::f32 || type == DType::f64)))) {
      return scatter(fmt::format("__hip_atomic_fetch_{}({}, {}, {})", ir::name_of(how), pointer(c_type(type)),
                                 name(value), ordering()));
    }
    const auto swap = [&](const std::string& next) {
      return fmt::format("__hip_atomic_compare_exchange_strong(at, &seen, {}, __ATOMIC_RELAXED, {})", next, ordering());
    };
    const DType word = bits_type(type);
    const std::string steps =
        how == Combine::compare_exchange
            ? fmt::format("{}; {};", bits(inputs_[2]), swap(bits(value)))
            : fmt::format("__hip_atomic_load(at, {}); for (;;) {{ const {} old = {}; if ({}) break; }}", ordering(),
                          c_type(type), bitcast("seen", word, type),
                          swap(bitcast(updated_value(program_, instruction_), type, word)));
    return fmt::format("{{ const auto at = {}; {} seen = {} {} }}", element_pointer(type), c_type(word), steps,
                       scatter("seen"));
  }

  std::string mma() const {
    const gpu::MatrixInstruction& matrix = instruction_.matrix;
    const MatrixBuiltin builtin = matrix_builtin(matrix);
    const std::size_t sum_count = instruction_.outputs.size();
    const std::size_t words = (inputs_.size() - sum_count) / 2;
    const auto as = [&](const std::string& type, std::span<const Reg> regs) {
      return fmt::format("__builtin_bit_cast({}, {})", type, gather(regs));
    };
    const std::string a = as(builtin.operand, inputs_.first(words));
    const std::string b = as(builtin.operand, inputs_.subspan(words, words));
    const char* sum = is_float(matrix.operand) ? c_type(compute_type(matrix.operand)) : "int";
    const std::string sums = as(vector_type(sum, sum_count), inputs_.last(sum_count));
    if (matrix.family == gpu::MatrixFamily::mfma)
      return scatter(fmt::format("{}({}, {}, {}, 0, 0, 0)", builtin.name, a, b, sums));
    if (is_float(matrix.operand)) return scatter(fmt::format("{}({}, {}, {})", builtin.name, a, b, sums));
    return scatter(
        fmt::format("{0}({1}, {2}, {1}, {3}, {4}, false)", builtin.name, is_signed(matrix.operand), a, b, sums));
  }

  // The buffer is the last two inputs.
  std::string descriptor() const {
    return fmt::format("st_buffer({}, {:#x})", name(inputs_[inputs_.size() - 2]), gpu::nowhere);
  }

  // LLVM would wait for its own form of this before every read of shared memory. It cannot see into assembly, so the
  // pause that a load needs after its scalar registers were written is spelled out.
  std::string copy_direct() const {
    return fmt::format(R"(asm volatile("s_nop 4\n\tbuffer_load_dwordx4 %0, %1, 0 offen lds" :: )"
                       R"("v"({}), "s"({}), "{{m0}}"(st_uniform({})) : "memory");)",
                       name(inputs_[2]), descriptor(), name(inputs_[0]));
  }

  std::string unguarded() const {
    switch (instruction_.code) {
      case Code::load_global:
      case Code::load_shared: return load();
      case Code::store_global:
      case Code::store_shared: return store();
      case Code::atomic_global:
      case Code::atomic_shared: return atomic();
      case Code::raise:  // The flag is in host memory.
        return fmt::format("__hip_atomic_store({}, (unsigned){}, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_SYSTEM);",
                           pointer("unsigned"),
                           inputs_.size() > 1 ? name(inputs_[1]) : std::to_string(instruction_.index));
      case Code::print:
        throw CompileError(
            fmt::format("{}: kernel '{}': print is not available on {}; run it on another device, or "
                        "store the values in a tensor",
                        ir::to_string(instruction_.location), program_.name, target_.name));
      case Code::load_matrix:
        ir::expect(instruction_.transposed, "AMD's only load of a matrix transposes it");
        return scatter(fmt::format("__builtin_amdgcn_ds_read_tr16_b64_v4i16({})", pointer("Vector<short, 4>")));
      case Code::mma: return mma();
      case Code::warp_barrier: return fenced("wave_barrier", "wavefront");
      case Code::barrier:
        ir::expect(instruction_.count == program_.plan.threads, "AMD has no barrier for a part of a block");
        return fenced("s_barrier", "workgroup");
      case Code::load_buffer:
        return scatter(
            fmt::format("st_load_buffer{}({}, {}, 0, 0)", instruction_.outputs.size(), descriptor(), name(inputs_[1])));
      case Code::copy_direct: return copy_direct();
      case Code::copy_wait: {
        // Other accesses count too, and end in order, so they can only make it wait for more.
        constexpr int most_pending = 63;
        return fmt::format(R"x(asm volatile("s_waitcnt vmcnt({})" ::: "memory");)x",
                           std::min(instruction_.count, most_pending));
      }
      case Code::shared_wait: {
        const int only_lgkmcnt_0 = target_.architecture == gpu::Architecture::rdna3 ? 0xFC07 : 0xC07F;
        return pinned(fmt::format("__builtin_amdgcn_s_waitcnt({:#x});", only_lgkmcnt_0));
      }
      case Code::bare_barrier: return pinned("__builtin_amdgcn_s_barrier();");
      case Code::set_priority: return fmt::format("__builtin_amdgcn_s_setprio({});", instruction_.count);
      case Code::keep_order: return "__builtin_amdgcn_sched_barrier(0);";
      default: ir::internal_error("an instruction has no HIP form");
    }
  }

  const gpu::Program& program_;
  const gpu::Target& target_;
  const Instruction& instruction_;
  std::span<const Reg> inputs_;
};

}  // namespace

std::string print_statement(const gpu::Program& program, const gpu::Target& target, const Instruction& instruction) {
  return Statement(program, target, instruction).print();
}

}  // namespace safetile::detail::amd
