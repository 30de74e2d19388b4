#include "backends/gpu/source/printer.hpp"

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "backends/gpu/source/scalar.hpp"

namespace safetile::detail::gpu {
namespace {

// NVRTC's time grows with the square of the number of loops that it unrolls.
constexpr int most_unrolled_loops = 12;

// A quote in a path breaks the PTX that NVRTC writes, and it garbles backslashes and all but ASCII.
std::string path_literal(std::string_view path) {
  std::string literal = "\"";
  for (const char letter : path)
    literal += letter < ' ' || letter > '~' || letter == '"' || letter == '\\' ? '_' : letter;
  return literal + '"';
}

}  // namespace

std::string entry_name(const Program& program) {
  // The prefix keeps a kernel called "exp" or "float" from clashing with the compiler's own names.
  std::string name = "safetile_";
  for (const char letter : program.name) name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
  return name;
}

std::string name_of(const Program& program, Reg reg) {
  const Register& named = program.registers[reg];
  if (named.kind == Register::Kind::constant) return literal(named.dtype, named.bits);
  return fmt::format("{}{}", named.kind == Register::Kind::variable ? 'v' : 'r', reg);
}

std::string updated_value(const Program& program, const Instruction& atomic) {
  const DType dtype = program.registers[atomic.inputs[1]].dtype;
  std::string value = name_of(program, atomic.inputs[1]);
  const auto bits = [&](const std::string& text) { return bitcast(text, dtype, bits_type(dtype)); };
  if (atomic.combine == Combine::exchange) return value;
  if (atomic.combine == Combine::compare_exchange) {
    return fmt::format("({} == {} ? {} : old)", bits("old"), bits(name_of(program, atomic.inputs[2])), value);
  }
  constexpr std::array operations{Opcode::add,     Opcode::min,    Opcode::max,
                                  Opcode::bit_and, Opcode::bit_or, Opcode::bit_xor};
  const DType wide = compute_type(dtype);
  const auto widen = [&](const std::string& text) { return expression(Opcode::cast, wide, dtype, {text}); };
  const Opcode operation = operations[static_cast<int>(atomic.combine) - static_cast<int>(Combine::add)];
  return expression(Opcode::cast, dtype, wide, {expression(operation, wide, wide, {widen("old"), widen(value)})});
}

SourcePrinter::SourcePrinter(const Program& program, std::string initializer)
    : program_(program), initializer_(std::move(initializer)) {}

std::string SourcePrinter::print_function(std::vector<std::string> parameters, const std::string& prologue) {
  for (std::size_t i = 0; i < program_.plan.parameters.size(); ++i)
    parameters.push_back(fmt::format("{} p{}", c_type(program_.plan.parameters[i].dtype), i));
  std::set<Reg> variables;
  walk(program_.body, [&](const Instruction& instruction) {
    // The prologue counts as the first line that is known.
    if (location_.file == nullptr) print_line_directive(instruction.location);
    if (instruction.code == Code::loop && instruction.count != 1) ++unrollable_loops_;
    for (const Regs* regs : {&instruction.inputs, &instruction.outputs}) {
      for (const Reg reg : *regs) {
        if (program_.registers[reg].kind == Register::Kind::variable) variables.insert(reg);
      }
    }
  });
  text_ += fmt::format("{}({}) {{\n{}", entry_name(program_), fmt::join(parameters, ", "), prologue);
  for (const Reg reg : variables) text_ += fmt::format("  {} {}{};\n", c_type(dtype(reg)), name(reg), initializer_);
  print(program_.body, 1);
  return text_ + "}\n";
}

std::string SourcePrinter::value(const Instruction& instruction) const {
  const std::vector<std::string> inputs = names(instruction.inputs);
  switch (instruction.code) {
    case Code::compute:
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
    case Code::pick_bytes: return fmt::format("st_pick({})", fmt::join(inputs, ", "));
    case Code::compute_pair:
      return fmt::format("st_{}_{}x2({})", ir::info(instruction.opcode).name, detail::name_of(instruction.dtype),
                         fmt::join(inputs, ", "));
    case Code::widen_pair:
      return fmt::format("st_widen_{}({} >> {})", detail::name_of(instruction.dtype), inputs[0],
                         16 * instruction.index);
    case Code::parameter: return fmt::format("p{}", instruction.index);
    default: return "";
  }
}

std::vector<std::string> SourcePrinter::names(const Regs& regs) const {
  std::vector<std::string> all;
  for (const Reg reg : regs) all.push_back(name(reg));
  return all;
}

std::string SourcePrinter::declaration(Reg reg) const {
  return is_value(reg) ? fmt::format("{} {}", c_type(dtype(reg)), name(reg)) : name(reg);
}

// Each statement needs its own, or it would count as the line after the last.
void SourcePrinter::print_line_directive(Location location) {
  if (location.file == nullptr || location.line <= 0) location = location_;
  if (location.file == nullptr) return;
  const bool same_file = location_.file != nullptr && std::string_view(location.file) == location_.file;
  text_ += fmt::format("#line {}{}\n", location.line, same_file ? "" : " " + path_literal(location.file));
  location_ = location;
}

void SourcePrinter::print(const Instructions& instructions, std::size_t depth) {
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
      const std::string guard = instruction.guard == no_reg ? "" : fmt::format("if ({}) ", name(instruction.guard));
      text_ += fmt::format("{}{}{} = {};\n", indent, guard, declaration(instruction.outputs[0]), computed);
    } else {
      text_ += indent;
      for (const Reg output : instruction.outputs) {
        if (is_value(output)) text_ += declaration(output) + initializer_ + "; ";
      }
      text_ += statement(instruction) + "\n";
    }
  }
}

}  // namespace safetile::detail::gpu
