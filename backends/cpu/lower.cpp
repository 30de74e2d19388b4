#include "backends/cpu/lower.hpp"

#include <algorithm>
#include <cstddef>

#include "backends/cpu/entry.hpp"
#include "backends/cpu/folds.hpp"
#include "backends/cpu/product.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/cpu/updates.hpp"

namespace safetile::detail::cpu {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// The fewest programs that repay waking another thread. A loop may be long, and a product does much for each element.
std::int64_t grain(const ir::Function& function) {
  constexpr std::int64_t worthwhile_operations = std::int64_t{1} << 18;
  std::int64_t operations = 1;
  ir::walk(function.body, [&](const Op& op) {
    if (op.code == Opcode::for_loop || op.code == Opcode::do_while) operations += worthwhile_operations;
    const std::int64_t each = op.code == Opcode::mma ? function.type(op.operands[1]).shape[0] : 1;
    for (const Value result : op.results) operations += each * ir::element_count(function.type(result).shape);
  });
  return std::max<std::int64_t>(worthwhile_operations / operations, 1);
}

class Lowering {
 public:
  Lowering(const ir::Function& function, const ir::Specialization& specialization, Code& code)
      : frame_(function, specialization, code), code_(code), uses_(ir::count_uses(function)) {}

  void run() {
    const Regs parameters = code_.begin_entry();
    read_arguments(parameters[0]);
    for (int axis = 0; axis < max_rank; ++axis) frame_.grid[axis] = read_index(parameters[1], 0, axis);
    frame_.scratch = parameters[4];
    fault_ = code_.variable(code_.constant(DType::i32, static_cast<Bits>(no_fault)));
    code_.loop(parameters[2], parameters[3], 1, [&](Reg number) {
      locate_program(number);
      emit(frame_.function.body);
    });
    LLVMBuildRet(code_.builder(), code_.get(fault_));
    code_.export_constant(scratch_bytes_symbol, frame_.places.bytes);
    code_.export_constant(grain_symbol, grain(frame_.function));
  }

 private:
  Reg field(Reg record, std::size_t offset) { return code_.offset(DType::u8, record, code_.index(offset)); }

  Reg read_index(Reg record, std::size_t offset, int item) {
    return code_.load(DType::i64, field(record, offset + item * sizeof(std::int64_t)), 1);
  }

  void read_arguments(Reg records) {
    for (std::size_t i = 0; i < frame_.function.parameters.size(); ++i) {
      const Parameter& parameter = frame_.function.parameters[i];
      Reg record = field(records, i * sizeof(ir::Argument));
      ArgumentRegs& argument = frame_.arguments.emplace_back();
      argument.data =
          LLVMBuildLoad2(code_.builder(), code_.pointer_type(), field(record, offsetof(ir::Argument, data)), "");
      Reg bits = read_index(record, offsetof(ir::Argument, scalar), 0);
      const DType dtype = parameter.kind == ParameterKind::scalar ? parameter.dtype : DType::i64;
      argument.scalar = code_.from_bits(dtype, code_.resize(bits, bits_type(dtype), false));
      for (int axis = 0; axis < parameter.rank; ++axis) {
        const bool is_unit = axis == frame_.specialization.arguments[i].unit_axis;
        argument.extents[axis] = read_index(record, offsetof(ir::Argument, extents), axis);
        argument.strides[axis] = is_unit ? code_.index(1) : read_index(record, offsetof(ir::Argument, strides), axis);
      }
    }
  }

  void locate_program(Reg number) {
    frame_.program.fill(code_.index(0));
    for (int axis = frame_.specialization.grid_rank - 1; axis > 0; --axis) {
      frame_.program[axis] = code_.binary(LLVMURem, number, frame_.grid[axis]);
      number = code_.binary(LLVMUDiv, number, frame_.grid[axis]);
    }
    frame_.program[0] = number;
  }

  bool is_scalar(Value value) const { return frame_.shape(value).empty(); }

  void emit(const ir::Block& block) {
    for (const Op& op : block.ops) {
      switch (op.code) {
        case Opcode::reduce:
        case Opcode::scan: emit_fold(frame_, op); break;
        case Opcode::mma: emit_product(frame_, op); break;
        case Opcode::insert:
          emit_insert(frame_, op);
          fetch_if_scalar(op.result());
          break;
        case Opcode::load:
        case Opcode::store:
        case Opcode::gather:
        case Opcode::scatter:
        case Opcode::atomic: emit_access(op); break;
        case Opcode::for_loop:
        case Opcode::do_while: emit_loop(op); break;
        case Opcode::branch: emit_branch(op); break;
        case Opcode::print: emit_print(frame_, op); break;
        case Opcode::check: emit_check(op); break;
        default: emit_value(op);
      }
    }
  }

  void fetch_if_scalar(Value value) {
    if (is_scalar(value)) frame_.scalars[value] = code_.load(frame_.dtype(value), frame_.home(value), 1);
  }

  // A tile that is not stored waits for the loops that use it.
  void emit_value(const Op& op) {
    if (is_scalar(op.result())) {
      frame_.scalars[op.result()] = Reader(frame_, Bounds::ragged).compute(op, {});
    } else if (frame_.fusion.is_stored[op.result()]) {
      materialize(frame_, op);
    }
  }

  void emit_access(const Op& op) {
    if (frame_.function.parameters[op.attributes.parameter].kind == ParameterKind::atomic) {
      const bool is_used = !op.results.empty() && uses_[op.result()] > 0;
      emit_atomic_access(frame_, op, is_used);
      if (is_used) fetch_if_scalar(op.result());
    } else if (op.results.empty()) {
      emit_write(op);
    } else {
      emit_value(op);
    }
  }

  void emit_write(const Op& op) {
    const Value data = op.operands[op.operands.size() - 2];
    const ir::Shape& shape = frame_.shape(data);
    const int unit_axis = op.code == Opcode::store ? frame_.unit_axis(op) : -1;
    const int axis = unit_axis >= 0 && shape[unit_axis] > 1 ? unit_axis : last_long_axis(shape);
    transfer(frame_, data, axis, &op, [&](Reader& reader, const Position& position, Reg value) {
      const Target target = reader.target(op, position);
      code_.store(frame_.dtype(data), target.pointer, position.lanes, value, target.mask);
    });
  }

  void emit_check(const Op& op) {
    const Value condition = op.operands[0];
    Reg holds = code_.variable(code_.boolean(true));
    transfer(
        frame_, condition, last_long_axis(frame_.shape(condition)), nullptr,
        [&](Reader&, const Position&, Reg lanes) { code_.set(holds, code_.both(code_.get(holds), code_.all(lanes))); });
    Reg earlier = code_.get(fault_);
    Reg keeps =
        code_.binary(LLVMOr, code_.get(holds), code_.compare(LLVMIntNE, earlier, Code::integer(earlier, no_fault)));
    code_.set(fault_, code_.select(keeps, earlier, code_.constant(DType::i32, op.attributes.bits)));
  }

  // Regions hand scalars on through these variables, and tiles through the homes of the operation's results.
  Regs make_variables(const Values& results) {
    Regs variables;
    for (const Value result : results) {
      variables.push_back(is_scalar(result) ? code_.variable(code_.constant(frame_.dtype(result), 0)) : nullptr);
    }
    return variables;
  }

  void hand_on(const Values& from, const Values& to, const Regs& variables) {
    const ScratchPlan& places = frame_.places;
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (is_scalar(to[i])) {
        code_.set(variables[i], frame_.scalars[from[i]]);
      } else {
        copy_to(frame_, from[i], (places.staging.contains(to[i]) ? places.staging : places.tiles).at(to[i]));
      }
    }
    for (const Value tile : to) {
      if (!places.staging.contains(tile)) continue;
      const ir::Type& type = frame_.function.type(tile);
      for_each_position(code_, type.shape, last_long_axis(type.shape), code_.lanes(), [&](const Position& position) {
        Reg staged = address_in_tile(code_, frame_.in_scratch(places.staging.at(tile)), type, position);
        write(code_, frame_.home(tile), type, position, code_.load(type.dtype, staged, position.lanes));
      });
    }
  }

  void receive(const Values& values, const Regs& variables) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (is_scalar(values[i])) frame_.scalars[values[i]] = code_.get(variables[i]);
    }
  }

  void emit_loop(const Op& op) {
    const ir::Block& body = op.regions[0];
    const Regs variables = make_variables(op.results);
    hand_on(ir::carried_initial(op), op.results, variables);
    const auto turn = [&] {
      receive(ir::carried_arguments(op), variables);
      emit(body);
      hand_on(ir::carried_yields(op), ir::carried_arguments(op), variables);
    };
    if (op.code == Opcode::for_loop) {
      code_.loop(code_.index(0), frame_.scalars[op.operands[0]], 1, [&](Reg index) {
        frame_.scalars[body.arguments[0]] = index;
        turn();
      });
    } else {
      code_.repeat([&] {
        turn();
        return frame_.scalars[body.yields[0]];
      });
    }
    receive(op.results, variables);
  }

  void emit_branch(const Op& op) {
    const Regs variables = make_variables(op.results);
    const auto arm = [&](const ir::Block& block) {
      emit(block);
      hand_on(block.yields, op.results, variables);
    };
    code_.branch(frame_.scalars[op.operands[0]], [&] { arm(op.regions[0]); }, [&] { arm(op.regions[1]); });
    receive(op.results, variables);
  }

  Frame frame_;
  Code& code_;
  std::vector<int> uses_;
  Reg fault_ = nullptr;
};

}  // namespace

void lower(const ir::Function& optimized, const ir::Specialization& specialization, Code& code) {
  Lowering(optimized, specialization, code).run();
}

}  // namespace safetile::detail::cpu
