// Builds small thread-level programs by hand, and runs them on host vectors.
#pragma once

#include <safetile/element.hpp>
#include <safetile/errors.hpp>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "backends/gpu/simulator/simulator.hpp"

namespace safetile::detail::gpu::test {

class Assembler {
 public:
  explicit Assembler(int threads, int shared_bytes = 0, int lanes = 32) {
    program.name = "by_hand";
    program.lanes = lanes;
    program.plan.threads = threads;
    program.plan.shared_bytes = shared_bytes;
  }

  /// Adds a row-major argument, and returns its address.
  template <class T>
  Reg argument(ParameterKind kind, std::vector<T>& data, std::int64_t rows, std::int64_t columns, std::int64_t stride) {
    program.signature.push_back({kind, dtype_of<T>, 2, {dyn, dyn}});
    arguments.push_back({reinterpret_cast<std::byte*>(data.data()), {rows, columns}, {stride, 1}});
    return parameter({.argument = static_cast<int>(arguments.size()) - 1});
  }
  template <class T>
  Reg input(std::vector<T>& data) {
    return argument(ParameterKind::ref, data, 1, std::ssize(data), 0);
  }
  template <class T>
  Reg output(std::vector<T>& data) {
    return argument(ParameterKind::mut, data, 1, std::ssize(data), 0);
  }
  Reg parameter(const KernelParameter& parameter) {
    program.plan.parameters.push_back(parameter);
    return value(DType::u64, {.code = Code::parameter, .index = static_cast<int>(program.plan.parameters.size()) - 1});
  }

  Reg add_register(DType dtype, Register::Kind kind = Register::Kind::value, Bits bits = 0) {
    program.registers.push_back({dtype, kind, bits});
    return static_cast<Reg>(program.registers.size()) - 1;
  }
  Regs add_registers(int count, DType dtype) {
    Regs registers;
    for (int index = 0; index < count; ++index) registers.push_back(add_register(dtype));
    return registers;
  }
  template <class T>
  Reg constant(T number) {
    return add_register(dtype_of<T>, Register::Kind::constant, bits_of(number));
  }
  Reg variable(Reg initial) {
    const Reg reg = add_register(program.registers[initial].dtype, Register::Kind::variable);
    emit({.code = Code::move, .inputs = {initial}, .outputs = {reg}});
    return reg;
  }

  void emit(Instruction instruction, Location location = Location::here()) {
    instruction.location = location;
    program.body.push_back(std::move(instruction));
  }
  Reg value(DType dtype, Instruction instruction, Location location = Location::here()) {
    const Reg reg = add_register(dtype);
    instruction.outputs = {reg};
    emit(std::move(instruction), location);
    return reg;
  }
  Reg apply(Opcode opcode, Reg a, Reg b) {
    const bool compares = ir::info(opcode).form == ir::Form::compare;
    return value(compares ? DType::boolean : program.registers[a].dtype, {.inputs = {a, b}, .opcode = opcode});
  }
  /// With an i32 constant.
  Reg with(Opcode opcode, Reg a, int b) { return apply(opcode, a, constant(b)); }
  Reg cast(DType dtype, Reg a) { return value(dtype, {.inputs = {a}, .opcode = Opcode::cast}); }
  /// `base` plus `index` times `bytes`.
  Reg at(Reg base, Reg index, int bytes) {
    return apply(Opcode::add, base, cast(program.registers[base].dtype, with(Opcode::mul, index, bytes)));
  }
  Reg thread() { return value(DType::i32, {.code = Code::thread_id}); }
  Reg block() { return value(DType::i32, {.code = Code::block_id}); }
  Reg shared(int offset = 0) { return value(DType::u32, {.code = Code::shared_buffer, .offset = offset}); }
  void barrier() { emit({.code = Code::barrier, .count = program.plan.threads}); }

  void branch(Reg condition, const std::function<void()>& body, const std::function<void()>& otherwise = [] {}) {
    Instruction instruction{.code = Code::branch, .inputs = {condition}};
    instruction.body = record(body);
    instruction.otherwise = record(otherwise);
    emit(std::move(instruction));
  }
  void repeat(Reg trips, const std::function<void(Reg)>& body) {
    const Reg index = variable(constant(0));
    Instruction loop{.code = Code::loop};
    loop.body = record([&] {
      emit({.code = Code::exit_unless, .inputs = {apply(Opcode::lt, index, trips)}});
      body(index);
      emit({.code = Code::move, .inputs = {with(Opcode::add, index, 1)}, .outputs = {index}});
    });
    emit(std::move(loop));
  }

  ir::Fault run(int programs = 1, const SimulatorOptions& options = {}) const {
    return simulate(program, {arguments, {programs, 1, 1, 1, 1, 1}}, options);
  }
  /// What the simulator reports, or nothing.
  std::string report(int programs = 1, const SimulatorOptions& options = {}) const {
    try {
      run(programs, options);
    } catch (const KernelError& error) {
      return error.what();
    }
    return "";
  }
  /// The report for each way of deleting one instruction of a kind.
  std::vector<std::string> reports_without(Code code, int programs = 1) const {
    std::vector<std::string> reports;
    for (int target = 0;; ++target) {
      Assembler mutant = *this;
      const Reg never = mutant.constant(false);
      int seen = 0;
      walk(mutant.program.body, [&](Instruction& instruction) {
        if (instruction.code == code && seen++ == target) instruction.guard = never;
      });
      if (target == seen) return reports;
      reports.push_back(mutant.report(programs));
    }
  }

  Program program;
  std::vector<ir::Argument> arguments;

 private:
  Instructions record(const std::function<void()>& region) {
    Instructions outer = std::exchange(program.body, {});
    region();
    return std::exchange(program.body, std::move(outer));
  }
};

}  // namespace safetile::detail::gpu::test
