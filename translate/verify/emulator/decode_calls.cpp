// Calls of functions with no body: the prelude's primitives, the C library and LLVM's intrinsics.
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>

#include "translate/verify/emulator/decoder.hpp"
#include "translate/verify/emulator/maths.hpp"

namespace safetile::detail::port {
namespace {

template <class Meaning>
std::optional<Meaning> look_up(std::string_view name,
                               std::initializer_list<std::pair<std::string_view, Meaning>> table) {
  for (const auto& [known, meaning] : table) {
    if (known == name) return meaning;
  }
  return std::nullopt;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

void Decoder::decode_call(const llvm::CallBase& call) {
  if (call.isInlineAsm()) return decode_ptx(call);
  const llvm::Function* callee = call.getCalledFunction();
  if (callee == nullptr) throw Unsupported{"calls through a pointer"};
  if (!callee->isDeclaration()) throw Unsupported{"calls as deep as those of " + callee->getName().str()};

  Symbol symbol;
  if (callee->isIntrinsic()) {
    symbol.name = llvm::Intrinsic::getBaseName(callee->getIntrinsicID()).substr(std::strlen("llvm.")).str();
    symbol.is_signed = is_one_of(symbol.name, {"smin", "smax"});
  } else {
    symbol = kernel_.symbols.at(callee->getName().str());
  }
  const std::string& name = symbol.name;
  const bool is_signed = symbol.is_signed;
  if (!decode_runtime(call, name) && !decode_collective(call, name) && !decode_atomic(call, name, is_signed) &&
      !decode_integer_function(call, name, is_signed) && !decode_maths(call, name)) {
    throw Unsupported{name.starts_with("nvvm.texsurf") ? "textures and surfaces" : name};
  }
}

bool Decoder::decode_runtime(const llvm::CallBase& call, std::string_view name) {
  const auto argument = [&](unsigned i) { return slot(call.getArgOperand(i)); };
  const auto alignment = [&](unsigned i) { return static_cast<int>(llvm::Log2(call.getParamAlign(i).valueOrOne())); };
  if (is_one_of(name, {"memcpy", "memmove", "memset"}) && call.arg_size() >= 3) {
    const Instruction copy = typed(name == "memset" ? Op::fill : Op::copy, call.getType(), alignment(0));
    emit(copy, 0, argument(0), argument(1), argument(2), alignment(1));
    move(slot(&call), argument(0), 1);
  } else if (is_one_of(name, {"expect", "expect.with.probability"})) {
    move(slot(&call), argument(0), 1);
  } else if (is_one_of(name, {"__assert_fail", "__assertfail"})) {
    emit_failure(Op::fail, "fails an assertion");
  } else if (is_one_of(name, {"__trap", "trap", "__brkpt", "abort"})) {
    emit_failure(Op::fail, "traps");
  } else if (is_one_of(name, {"__threadfence", "__threadfence_system"})) {
    emit({Op::fence}, 0);
  } else if (is_one_of(name, {"clock", "clock64"})) {
    throw Unsupported{"a clock"};
  } else {
    // These do nothing, and give 0.
    return is_one_of(name, {"printf", "vprintf", "__threadfence_block", "__nanosleep", "assume", "is.constant",
                            "lifetime.start", "lifetime.end", "experimental.noalias.scope.decl", "prefetch"});
  }
  return true;
}

bool Decoder::decode_collective(const llvm::CallBase& call, std::string_view name) {
  const auto argument = [&](unsigned i) { return i < call.arg_size() ? slot(call.getArgOperand(i)) : constant(0); };
  if (name == "__syncthreads" || name.starts_with("nvvm.barrier")) {
    emit({Op::barrier}, 0, constant(0));
    return true;
  }
  const std::optional barrier = look_up<BarrierOp>(name, {{"__syncthreads_count", BarrierOp::count},
                                                          {"__syncthreads_and", BarrierOp::all},
                                                          {"__syncthreads_or", BarrierOp::any}});
  if (barrier) emit(typed(Op::barrier, call.getType(), static_cast<int>(*barrier)), slot(&call), argument(0));
  const std::optional warp = look_up<WarpOp>(name, {{"__activemask", WarpOp::active},
                                                    {"__syncwarp", WarpOp::sync},
                                                    {"__ballot_sync", WarpOp::ballot},
                                                    {"__match_any_sync", WarpOp::match},
                                                    {"__shfl_sync", WarpOp::shuffle},
                                                    {"__shfl_up_sync", WarpOp::shuffle_up},
                                                    {"__shfl_down_sync", WarpOp::shuffle_down},
                                                    {"__shfl_xor_sync", WarpOp::shuffle_xor}});
  if (warp) {
    emit(typed(Op::warp, call.getType(), static_cast<int>(*warp)), slot(&call), argument(0), argument(1), argument(2),
         argument(3));
  }
  return barrier || warp;
}

bool Decoder::decode_atomic(const llvm::CallBase& call, std::string_view name, bool is_signed) {
  const std::optional op = look_up<AtomicOp>(name, {{"atomicAdd", AtomicOp::add},
                                                    {"atomicMin", AtomicOp::min},
                                                    {"atomicMax", AtomicOp::max},
                                                    {"atomicAnd", AtomicOp::bit_and},
                                                    {"atomicOr", AtomicOp::bit_or},
                                                    {"atomicXor", AtomicOp::bit_xor},
                                                    {"atomicExch", AtomicOp::exchange},
                                                    {"atomicCAS", AtomicOp::swap_if},
                                                    {"atomicInc", AtomicOp::increment},
                                                    {"atomicDec", AtomicOp::decrement}});
  if (!op || call.arg_size() < 2) return false;
  Instruction atomic = typed(Op::atomic, call.getType(), static_cast<int>(*op));
  if (is_signed) atomic.type = Type::i64;
  atomic.immediate = !call.use_empty() || op == AtomicOp::exchange || op == AtomicOp::swap_if ? 1 : 0;
  emit(atomic, slot(&call), slot(call.getArgOperand(0)), slot(call.getArgOperand(call.arg_size() - 1)),
       slot(call.getArgOperand(1)));
  return true;
}

bool Decoder::decode_integer_function(const llvm::CallBase& call, std::string_view name, bool is_signed) {
  if (call.arg_size() == 0 || !call.getArgOperand(0)->getType()->isIntegerTy()) return false;
  std::optional<Op> op;
  if (is_one_of(name, {"min", "smin", "umin"})) op = Op::minimum;
  if (is_one_of(name, {"max", "smax", "umax"})) op = Op::maximum;
  if (is_one_of(name, {"abs", "labs", "llabs"})) op = Op::absolute;
  if (is_one_of(name, {"__popc", "__popcll", "ctpop"})) op = Op::count_ones;
  if (is_one_of(name, {"__clz", "__clzll", "ctlz"})) op = Op::count_leading_zeros;
  if (name == "cttz") op = Op::count_trailing_zeros;
  if (is_one_of(name, {"__mulhi", "__umulhi", "__mul64hi", "__umul64hi"})) op = Op::multiply_high;
  if (!op) return false;
  emit(typed(*op, call.getArgOperand(0)->getType(), is_signed ? 1 : 0), slot(&call), slot(call.getArgOperand(0)),
       call.arg_size() > 1 ? slot(call.getArgOperand(1)) : constant(0));
  return true;
}

bool Decoder::decode_maths(const llvm::CallBase& call, std::string_view name) {
  if (call.arg_size() == 0 || !call.getArgOperand(0)->getType()->isFloatingPointTy()) return false;
  const llvm::Type* type = call.getArgOperand(0)->getType();
  const auto argument = [&](unsigned i) {
    if (i >= call.arg_size()) return constant(0);
    const llvm::Value* value = call.getArgOperand(i);
    if (!value->getType()->isIntegerTy()) return slot(value);
    Instruction convert = typed(Op::integer_to_float, type, 1);
    convert.width = typed(Op::move, value->getType()).width;
    return emit(convert, new_slots(1), slot(value));
  };
  const auto apply = [&](int function, int result, int x, int y, bool is_fast = false) {
    Instruction instruction = typed(Op::function, type, is_fast ? 1 : 0);
    instruction.immediate = function;
    return emit(instruction, result, x, y);
  };

  if (name == "is.fpclass") {
    Instruction test = typed(Op::float_class, type);
    test.immediate = static_cast<std::int64_t>(bits_of(llvm::cast<llvm::Constant>(call.getArgOperand(1))));
    emit(test, slot(&call), argument(0));
    return true;
  }
  if (is_one_of(name, {"fma", "fmaf", "fmuladd"})) {
    // Computed in double, since a kernel may use it to find the error of a product.
    const auto wide = [&](unsigned i) {
      const int from = static_cast<int>(typed(Op::move, type).type);
      return emit({Op::float_convert, 64, static_cast<std::uint8_t>(from), Type::f64}, new_slots(1), argument(i));
    };
    const int product = emit(typed(Op::float_multiply, type), new_slots(1), argument(0), argument(1));
    const int unfused = emit(typed(Op::float_add, type), new_slots(1), product, argument(2));
    const int exact = emit({Op::float_multiply, 64, 0, Type::f64}, new_slots(1), wide(0), wide(1));
    emit({Op::float_add, 64, 0, Type::f64}, exact, exact, wide(2));
    emit(typed(Op::float_convert, type, static_cast<int>(Type::f64)), exact, exact);
    emit({Op::with_doubt}, slot(&call), exact, unfused);
    return true;
  }
  if (is_one_of(name, {"modf", "modff"}) && call.arg_size() == 2) {
    const int whole = apply(*find_function("trunc"), new_slots(1), argument(0), constant(0));
    emit(typed(Op::store, type), 0, argument(1), whole);
    emit(typed(Op::float_subtract, type), slot(&call), argument(0), whole);
    return true;
  }

  const bool is_fast = name.starts_with("__");
  if (is_fast) name.remove_prefix(2);
  std::optional<int> function = find_function(name);
  if (!function && name.ends_with('f')) function = find_function(name.substr(0, name.size() - 1));
  if (!function) return false;
  const int result = apply(*function, slot(&call), argument(0), argument(1), is_fast && name != "fdividef");
  if (call.getType()->isIntegerTy()) {
    Instruction convert = typed(Op::float_to_integer, call.getType(), 1);
    convert.type = typed(Op::move, type).type;
    emit(convert, result, result);
  }
  return true;
}

}  // namespace safetile::detail::port
