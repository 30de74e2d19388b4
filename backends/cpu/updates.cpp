#include "backends/cpu/updates.hpp"

#include "backends/cpu/arithmetic.hpp"
#include "backends/cpu/entry.hpp"
#include "backends/cpu/transfer.hpp"
#include "ir/access.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::cpu {
namespace {

constexpr LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;

void for_each_element(const Frame& frame, const ir::Op& op, const ir::Shape& shape,
                      const std::function<void(Reader&, const Position&)>& body) {
  split_on_bounds(frame, &op, op.operands, [&](Bounds bounds) {
    for_each_position(frame.code, shape, -1, 1, [&](const Position& position) {
      Reader reader(frame, bounds);
      body(reader, position);
    });
  });
}

// The functions below take and give elements as their bits in memory.
Reg load_atomically(Code& code, DType dtype, Reg pointer) {
  Reg bits = code.load(bits_type(dtype), pointer, 1);
  LLVMSetOrdering(bits, relaxed);
  return bits;
}

Reg compare_exchange(Code& code, Reg pointer, Reg expected, Reg desired) {
  Reg outcome = LLVMBuildAtomicCmpXchg(code.builder(), pointer, expected, desired, relaxed, relaxed, 0);
  return LLVMBuildExtractValue(code.builder(), outcome, 0, "");
}

LLVMAtomicRMWBinOp instruction_for(Combine how, DType dtype) {
  switch (how) {
    case Combine::exchange: return LLVMAtomicRMWBinOpXchg;
    case Combine::add: return LLVMAtomicRMWBinOpAdd;
    case Combine::min: return is_signed(dtype) ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    case Combine::max: return is_signed(dtype) ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    case Combine::bit_and: return LLVMAtomicRMWBinOpAnd;
    case Combine::bit_or: return LLVMAtomicRMWBinOpOr;
    case Combine::bit_xor: return LLVMAtomicRMWBinOpXor;
    case Combine::compare_exchange: break;
  }
  ir::internal_error("compare_exchange needs an expected value");
}

Reg update_atomically(Code& code, Combine how, DType dtype, Reg pointer, Reg bits) {
  if (!is_float(dtype) || how == Combine::exchange) {
    return LLVMBuildAtomicRMW(code.builder(), instruction_for(how, dtype), pointer, bits, relaxed, 0);
  }
  Reg seen = code.variable(load_atomically(code, dtype, pointer));
  code.repeat([&] {
    Reg old = code.get(seen);
    Reg desired = emit_combine(code, how, dtype, code.from_bits(dtype, old), code.from_bits(dtype, bits));
    code.set(seen, compare_exchange(code, pointer, old, code.to_bits(dtype, desired)));
    return code.compare(LLVMIntNE, code.get(seen), old);
  });
  return code.get(seen);
}

}  // namespace

void emit_atomic_access(const Frame& frame, const ir::Op& op, bool result_is_used) {
  Code& code = frame.code;
  const ir::IndexedAccess access = ir::IndexedAccess::of(op);
  const ir::Type type{frame.dtype(access.data), ir::accessed_shape(frame.function, op)};
  for_each_element(frame, op, type.shape, [&](Reader& reader, const Position& position) {
    const auto bits_of = [&](ir::Value value) { return code.to_bits(type.dtype, reader.read(value, position)); };
    const Target target = reader.target(op, position);
    Reg data = bits_of(access.data);
    Reg old = code.variable(op.code == Opcode::gather ? data : Code::integer(data, 0));
    code.branch(target.mask, [&] {
      if (op.code == Opcode::gather) {
        code.set(old, load_atomically(code, type.dtype, target.pointer));
      } else if (access.expected != ir::no_value) {
        code.set(old, compare_exchange(code, target.pointer, bits_of(access.expected), data));
      } else {
        code.set(old, update_atomically(code, op.attributes.combine, type.dtype, target.pointer, data));
      }
    });
    if (result_is_used) write(code, frame.home(op.result()), type, position, code.from_bits(type.dtype, code.get(old)));
  });
}

void emit_print(const Frame& frame, const ir::Op& op) {
  Code& code = frame.code;
  std::array parameters{code.pointer_type(), code.pointer_type()};
  LLVMTypeRef type =
      LLVMFunctionType(LLVMVoidTypeInContext(LLVMGetModuleContext(code.module())), parameters.data(), 2, 0);
  Reg callee = LLVMGetNamedFunction(code.module(), print_symbol);
  if (callee == nullptr) callee = LLVMAddFunction(code.module(), print_symbol, type);
  Reg format = LLVMBuildGlobalString(code.builder(), op.attributes.text.c_str(), "format");
  Reg values = code.buffer(DType::u64, static_cast<int>(op.operands.size()));
  for_each_element(frame, op, frame.shape(op.operands.back()), [&](Reader& reader, const Position& position) {
    Reg wanted = reader.read(op.operands.back(), position);
    for (int i = 0; i + 1 < std::ssize(op.operands); ++i) {
      const DType dtype = frame.dtype(op.operands[i]);
      code.store(dtype, code.offset(dtype, values, code.index(i)), 1, reader.read(op.operands[i], position));
    }
    std::array arguments{format, values};
    code.branch(wanted, [&] { LLVMBuildCall2(code.builder(), type, callee, arguments.data(), 2, ""); });
  });
}

void emit_insert(const Frame& frame, const ir::Op& op) {
  Code& code = frame.code;
  const DType dtype = frame.dtype(op.result());
  copy_to(frame, op.operands[0], frame.places.tiles.at(op.result()));
  for_each_element(frame, op, frame.shape(op.operands[1]), [&](Reader& reader, const Position& position) {
    code.branch(reader.read(op.operands[3], position), [&] {
      Reg pointer = code.offset(dtype, frame.home(op.result()), reader.read(op.operands[1], position));
      Reg value = reader.read(op.operands[2], position);
      code.store(dtype, pointer, 1,
                 emit_combine(code, op.attributes.combine, dtype, code.load(dtype, pointer, 1), value));
    });
  });
}

}  // namespace safetile::detail::cpu
