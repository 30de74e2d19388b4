#include "backends/cpu/code.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/entry.hpp"

namespace safetile::detail::cpu {
namespace {

LLVMTypeRef with_lanes(LLVMTypeRef element, int lanes) { return lanes == 1 ? element : LLVMVectorType(element, lanes); }

LLVMTypeRef element_type(Reg value) {
  return lanes_of(value) == 1 ? LLVMTypeOf(value) : LLVMGetElementType(LLVMTypeOf(value));
}

bool is_true(Reg mask) { return mask == nullptr || mask == LLVMConstAllOnes(LLVMTypeOf(mask)); }

}  // namespace

int lanes_of(Reg value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? static_cast<int>(LLVMGetVectorSize(type)) : 1;
}

DType bits_type(DType type) {
  constexpr std::array by_size{DType::u8, DType::u16, DType::u32, DType::u64};
  return by_size[std::countr_zero(static_cast<unsigned>(size_of(type)))];
}

Code::Code(const std::string& name, const Machine& machine)
    : machine_(machine),
      vector_bytes_(machine.vector_bytes()),
      context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext(name.c_str(), context_.get())),
      builder_(LLVMCreateBuilderInContext(context_.get())) {
  LLVMSetTarget(module_, machine.triple.c_str());
}

LLVMAttributeRef Code::attribute(std::string_view name, std::uint64_t value) const {
  return LLVMCreateEnumAttribute(context_.get(), LLVMGetEnumAttributeKindForName(name.data(), name.size()), value);
}

void Code::add_attribute(LLVMAttributeIndex position, std::string_view name) {
  LLVMAddAttributeAtIndex(function_, position, attribute(name, 0));
}

Regs Code::begin_entry() {
  std::array parameters{pointer_type(), pointer_type(), type(DType::i64), type(DType::i64), pointer_type()};
  function_ = LLVMAddFunction(module_, entry_symbol,
                              LLVMFunctionType(type(DType::i32), parameters.data(), parameters.size(), 0));
  add_attribute(static_cast<LLVMAttributeIndex>(LLVMAttributeFunctionIndex), "nounwind");
  add_attribute(parameters.size(), "noalias");
  LLVMAddTargetDependentFunctionAttr(function_, "prefer-vector-width", std::to_string(8 * vector_bytes_).c_str());
  LLVMPositionBuilderAtEnd(builder(), add_block("entry"));
  spare_ = variable(index(0));
  Regs values(parameters.size());
  LLVMGetParams(function_, values.data());
  return values;
}

void Code::export_constant(const char* name, std::int64_t value) {
  Reg global = LLVMAddGlobal(module_, type(DType::i64), name);
  LLVMSetInitializer(global, index(value));
  LLVMSetGlobalConstant(global, 1);
}

LLVMTypeRef Code::type(DType dtype, int lanes) const {
  if (dtype == DType::f32) return with_lanes(LLVMFloatTypeInContext(context_.get()), lanes);
  if (dtype == DType::f64) return with_lanes(LLVMDoubleTypeInContext(context_.get()), lanes);
  return with_lanes(LLVMIntTypeInContext(context_.get(), dtype == DType::boolean ? 1 : 8 * size_of(dtype)), lanes);
}

LLVMTypeRef Code::half_type(int lanes) const { return with_lanes(LLVMHalfTypeInContext(context_.get()), lanes); }

LLVMTypeRef Code::pointer_type() const { return LLVMPointerTypeInContext(context_.get(), 0); }

Reg Code::constant(DType dtype, Bits bits) const {
  if (dtype == DType::boolean) return LLVMConstInt(type(dtype), bits, 0);
  const Bits stored = bits & (~Bits{0} >> (64 - 8 * size_of(dtype)));
  return LLVMConstBitCast(LLVMConstInt(type(bits_type(dtype)), stored, 0), type(dtype));
}

Reg Code::integer(Reg like, std::int64_t value) {
  LLVMTypeRef type = element_type(like);
  return LLVMConstInt(type, static_cast<Bits>(value) & (~Bits{0} >> (64 - LLVMGetIntTypeWidth(type))), 0);
}

Reg Code::real(Reg like, double value) { return LLVMConstReal(element_type(like), value); }

Reg Code::ramp(Reg first, int lanes) {
  if (lanes == 1) return first;
  Regs steps;
  for (int lane = 0; lane < lanes; ++lane) steps.push_back(integer(first, lane));
  return add(first, LLVMConstVector(steps.data(), lanes));
}

Reg Code::splat(Reg value, int lanes) {
  if (lanes == 1 || lanes_of(value) > 1) return value;
  Reg empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), lanes));
  Reg first = LLVMBuildInsertElement(builder(), empty, value, index(0), "");
  return LLVMBuildShuffleVector(builder(), first, empty, LLVMConstNull(type(DType::i32, lanes)), "");
}

Reg Code::shuffle(Reg a, Reg b, int lanes, const std::function<int(int)>& pick) {
  // A scalar becomes two equal lanes, so the lanes of `b` start one later.
  if (lanes_of(a) == 1) return shuffle(splat(a, 2), splat(b, 2), lanes, [&](int lane) { return 2 * pick(lane); });
  if (lanes == 1) {
    return LLVMBuildExtractElement(builder(), pick(0) < lanes_of(a) ? a : b, index(pick(0) % lanes_of(a)), "");
  }
  Regs picks;
  for (int lane = 0; lane < lanes; ++lane) picks.push_back(constant(DType::i32, pick(lane)));
  return LLVMBuildShuffleVector(builder(), a, b, LLVMConstVector(picks.data(), lanes), "");
}

void Code::widen_together(Reg& a, Reg& b) {
  a = splat(a, lanes_of(b));
  b = splat(b, lanes_of(a));
}

Reg Code::binary(LLVMOpcode code, Reg a, Reg b) {
  widen_together(a, b);
  return LLVMBuildBinOp(builder(), code, a, b, "");
}

Reg Code::both(Reg a, Reg b) { return is_true(a) ? b : is_true(b) ? a : binary(LLVMAnd, a, b); }

Reg Code::compare(LLVMIntPredicate predicate, Reg a, Reg b) {
  widen_together(a, b);
  return LLVMBuildICmp(builder(), predicate, a, b, "");
}

Reg Code::compare(LLVMRealPredicate predicate, Reg a, Reg b) {
  widen_together(a, b);
  return LLVMBuildFCmp(builder(), predicate, a, b, "");
}

Reg Code::select(Reg condition, Reg a, Reg b) {
  a = splat(a, lanes_of(condition));
  widen_together(a, b);
  return LLVMBuildSelect(builder(), condition, a, b, "");
}

Reg Code::convert(LLVMOpcode code, Reg value, DType to) {
  return LLVMBuildCast(builder(), code, value, type(to, lanes_of(value)), "");
}

Reg Code::resize(Reg value, DType to, bool is_signed) {
  return LLVMBuildIntCast2(builder(), value, type(to, lanes_of(value)), is_signed ? 1 : 0, "");
}

Reg Code::call(std::string_view intrinsic, std::vector<LLVMTypeRef> overloads, Regs operands) {
  const unsigned id = LLVMLookupIntrinsicID(intrinsic.data(), intrinsic.size());
  Reg callee = LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size());
  return LLVMBuildCall2(builder(), LLVMGlobalGetValueType(callee), callee, operands.data(), operands.size(), "");
}

Reg Code::intrinsic(std::string_view name, Regs operands) {
  const int lanes = lanes_of(std::ranges::max(operands, {}, lanes_of));
  for (Reg& operand : operands) operand = splat(operand, lanes);
  return call(name, {LLVMTypeOf(operands[0])}, operands);
}

Reg Code::to_bits(DType dtype, Reg value) {
  return convert(dtype == DType::boolean ? LLVMZExt : LLVMBitCast, value, bits_type(dtype));
}

Reg Code::from_bits(DType dtype, Reg bits) {
  return dtype == DType::boolean ? compare(LLVMIntNE, bits, integer(bits, 0)) : convert(LLVMBitCast, bits, dtype);
}

Reg Code::offset(DType dtype, Reg pointer, Reg elements) {
  return LLVMBuildGEP2(builder(), type(bits_type(dtype)), pointer, &elements, 1, "");
}

Reg Code::unless_masked(Reg pointer, Reg mask) { return is_true(mask) ? pointer : select(mask, pointer, spare_); }

Reg Code::load(DType dtype, Reg pointer, int lanes, Reg mask, Reg pad) {
  if (dtype == DType::boolean) {
    return from_bits(dtype, load(DType::u8, pointer, lanes, mask, pad == nullptr ? pad : to_bits(dtype, pad)));
  }
  const bool scattered = lanes_of(pointer) > 1;
  if (lanes == 1 || (is_true(mask) && !scattered)) {
    Reg value = LLVMBuildLoad2(builder(), type(dtype, lanes), unless_masked(pointer, mask), "");
    LLVMSetAlignment(value, size_of(dtype));
    return is_true(mask) ? value : select(mask, value, pad);
  }
  Reg value = call(scattered ? "llvm.masked.gather" : "llvm.masked.load", {type(dtype, lanes), LLVMTypeOf(pointer)},
                   {pointer, splat(is_true(mask) ? boolean(true) : mask, lanes),
                    splat(pad == nullptr ? constant(dtype, 0) : pad, lanes)});
  LLVMAddCallSiteAttribute(value, 1, attribute("align", size_of(dtype)));
  return value;
}

void Code::store(DType dtype, Reg pointer, int lanes, Reg value, Reg mask) {
  value = splat(dtype == DType::boolean ? to_bits(dtype, value) : value, lanes);
  const bool scattered = lanes_of(pointer) > 1;
  if (lanes == 1 || (is_true(mask) && !scattered)) {
    LLVMSetAlignment(LLVMBuildStore(builder(), value, unless_masked(pointer, mask)), size_of(dtype));
    return;
  }
  Reg store = call(scattered ? "llvm.masked.scatter" : "llvm.masked.store", {LLVMTypeOf(value), LLVMTypeOf(pointer)},
                   {value, pointer, splat(is_true(mask) ? boolean(true) : mask, lanes)});
  LLVMAddCallSiteAttribute(store, 2, attribute("align", size_of(dtype)));
}

// Only what the first block allocates can move to registers.
Reg Code::allocate(LLVMTypeRef type) {
  LLVMBasicBlockRef current = LLVMGetInsertBlock(builder());
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function_);
  LLVMPositionBuilder(builder(), entry, LLVMGetFirstInstruction(entry));
  Reg slot = LLVMBuildAlloca(builder(), type, "");
  LLVMPositionBuilderAtEnd(builder(), current);
  return slot;
}

Reg Code::variable(Reg initial) {
  Reg slot = allocate(LLVMTypeOf(initial));
  set(slot, initial);
  return slot;
}

Reg Code::get(Reg variable) { return LLVMBuildLoad2(builder(), LLVMGetAllocatedType(variable), variable, ""); }

void Code::set(Reg variable, Reg value) { LLVMBuildStore(builder(), value, variable); }

LLVMBasicBlockRef Code::add_block(const char* name) {
  return LLVMAppendBasicBlockInContext(context_.get(), function_, name);
}

void Code::loop(Reg begin, Reg end, std::int64_t step, const std::function<void(Reg)>& body) {
  branch(compare(LLVMIntSLT, begin, end), [&] {
    Reg counter = variable(begin);
    repeat([&] {
      Reg current = get(counter);
      body(current);
      Reg next = LLVMBuildNSWAdd(builder(), current, index(step), "");
      set(counter, next);
      return compare(LLVMIntSLT, next, end);
    });
  });
}

void Code::loop(std::int64_t end, std::int64_t step, const std::function<void(Reg)>& body) {
  if (end > step) {
    loop(index(0), index(end), step, body);
  } else if (end > 0) {
    body(index(0));
  }
}

void Code::repeat(const std::function<Reg()>& body) {
  LLVMBasicBlockRef start = add_block("loop");
  LLVMBuildBr(builder(), start);
  LLVMPositionBuilderAtEnd(builder(), start);
  Reg again = body();
  LLVMBasicBlockRef after = add_block("done");
  LLVMBuildCondBr(builder(), again, start, after);
  LLVMPositionBuilderAtEnd(builder(), after);
}

void Code::branch(Reg condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  if (is_true(condition)) return then();
  const std::array arms{add_block("then"), add_block("else")};
  LLVMBasicBlockRef after = add_block("join");
  LLVMBuildCondBr(builder(), condition, arms[0], arms[1]);
  for (LLVMBasicBlockRef arm : arms) {
    LLVMPositionBuilderAtEnd(builder(), arm);
    (arm == arms[0] ? then : otherwise)();
    LLVMBuildBr(builder(), after);
  }
  LLVMPositionBuilderAtEnd(builder(), after);
}

}  // namespace safetile::detail::cpu
