// Builds one LLVM function. A scalar stands for a vector with equal lanes, and is widened wherever it meets one.
#pragma once

#include <safetile/detail/dtype.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/llvm_support.hpp"
#include "backends/cpu/machine.hpp"

namespace safetile::detail::cpu {

/// A scalar or a vector in registers. A bool is an i1, and a narrow float is the integer of its bits.
using Reg = LLVMValueRef;
using Regs = std::vector<Reg>;

/// 1 for a scalar.
int lanes_of(Reg value);
/// The unsigned integer type of the same size.
DType bits_type(DType type);

class Code {
 public:
  Code(const std::string& name, const Machine& machine);

  const Machine& machine() const { return machine_; }
  LLVMModuleRef module() const { return module_; }
  LLVMBuilderRef builder() const { return builder_.get(); }
  /// How many elements a loop handles at once: one register of 32-bit values.
  int lanes() const { return vector_bytes_ / 4; }

  /// Starts the function whose type is Entry, and gives its parameters.
  Regs begin_entry();
  void export_constant(const char* name, std::int64_t value);

  LLVMTypeRef type(DType dtype, int lanes = 1) const;
  LLVMTypeRef half_type(int lanes) const;
  LLVMTypeRef pointer_type() const;
  Reg constant(DType dtype, Bits bits) const;
  Reg index(std::int64_t value) const { return constant(DType::i64, static_cast<Bits>(value)); }
  Reg boolean(bool value) const { return constant(DType::boolean, value ? 1 : 0); }
  /// Constants in the element type of `like`.
  static Reg integer(Reg like, std::int64_t value);
  static Reg real(Reg like, double value);
  /// first, first + 1, ... across the lanes.
  Reg ramp(Reg first, int lanes);

  Reg splat(Reg value, int lanes);
  /// Lane i is lane `pick(i)` of `a` followed by `b`, which are equally wide. One lane gives a scalar.
  Reg shuffle(Reg a, Reg b, int lanes, const std::function<int(int)>& pick);
  Reg binary(LLVMOpcode code, Reg a, Reg b);
  Reg binary(LLVMOpcode code, Reg a, std::int64_t b) { return binary(code, a, integer(a, b)); }
  Reg add(Reg a, Reg b) { return binary(LLVMAdd, a, b); }
  Reg mul(Reg a, Reg b) { return binary(LLVMMul, a, b); }
  Reg both(Reg a, Reg b);
  Reg compare(LLVMIntPredicate predicate, Reg a, Reg b);
  Reg compare(LLVMRealPredicate predicate, Reg a, Reg b);
  Reg select(Reg condition, Reg a, Reg b);
  Reg convert(LLVMOpcode code, Reg value, DType to);
  /// Truncates or extends an integer.
  Reg resize(Reg value, DType to, bool is_signed);
  /// Calls an intrinsic whose operands all have one type.
  Reg intrinsic(std::string_view name, Regs operands);
  /// Whether every lane is true.
  Reg all(Reg mask) { return lanes_of(mask) == 1 ? mask : intrinsic("llvm.vector.reduce.and", {mask}); }

  /// An element as memory holds it, in its `bits_type`, and back.
  Reg to_bits(DType dtype, Reg value);
  Reg from_bits(DType dtype, Reg bits);
  /// `pointer` moved by a number of elements; a vector of numbers gives a vector of pointers.
  Reg offset(DType dtype, Reg pointer, Reg elements);
  /// Reads neighbours from one pointer, or a lane from each of a vector. Lanes outside `mask` touch nothing.
  Reg load(DType dtype, Reg pointer, int lanes, Reg mask = nullptr, Reg pad = nullptr);
  void store(DType dtype, Reg pointer, int lanes, Reg value, Reg mask = nullptr);

  /// Room on the stack for a few vectors.
  Reg buffer(DType dtype, int elements) { return allocate(LLVMArrayType2(type(bits_type(dtype)), elements)); }
  /// A variable that LLVM will keep in registers.
  Reg variable(Reg initial);
  Reg get(Reg variable);
  void set(Reg variable, Reg value);

  /// Runs `body` on begin, begin + step, ... below `end`.
  void loop(Reg begin, Reg end, std::int64_t step, const std::function<void(Reg)>& body);
  void loop(std::int64_t end, std::int64_t step, const std::function<void(Reg)>& body);
  /// Runs `body` until it gives false.
  void repeat(const std::function<Reg()>& body);
  void branch(Reg condition, const std::function<void()>& then, const std::function<void()>& otherwise = [] {});

 private:
  void widen_together(Reg& a, Reg& b);
  Reg call(std::string_view intrinsic, std::vector<LLVMTypeRef> overloads, Regs operands);
  Reg allocate(LLVMTypeRef type);
  Reg unless_masked(Reg pointer, Reg mask);
  void add_attribute(LLVMAttributeIndex position, std::string_view name);
  LLVMAttributeRef attribute(std::string_view name, std::uint64_t value) const;
  LLVMBasicBlockRef add_block(const char* name);

  const Machine& machine_;
  int vector_bytes_;
  Owned<LLVMContextRef, LLVMContextDispose> context_;
  LLVMModuleRef module_;  // The context owns it.
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_;
  Reg function_ = nullptr;
  Reg spare_ = nullptr;  // Where a masked scalar access goes instead.
};

}  // namespace safetile::detail::cpu
