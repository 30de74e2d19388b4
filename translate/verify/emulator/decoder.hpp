// Turns a kernel's LLVM IR into a Program.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "translate/verify/emulator/generate.hpp"
#include "translate/verify/emulator/program.hpp"

namespace llvm {
class BasicBlock;
class CallBase;
class Constant;
class DataLayout;
class GlobalVariable;
class Instruction;
class Type;
class Value;
}  // namespace llvm

namespace safetile::detail::port {

/// Thrown while decoding an instruction, which then ends the verification only if it is reached.
struct Unsupported {
  std::string what;
};

class Decoder {
 public:
  explicit Decoder(const GeneratedKernel&);
  Program decode() &&;

 private:
  /// A number or pointer in a value, which may be a struct. Each has a register.
  struct Leaf {
    llvm::Type* type;
    std::int64_t offset;
  };

  // In decode_values.cpp.
  std::vector<Leaf> leaves_of(llvm::Type*) const;
  static Instruction typed(Op, const llvm::Type*, int variant = 0);
  int slot(const llvm::Value*);
  int new_slots(std::size_t count);
  int constant(std::uint64_t bits);
  int label(const llvm::BasicBlock*);
  void evaluate(const llvm::Constant*, int first_slot);
  std::uint64_t bits_of(const llvm::Constant*);
  std::uint64_t address_of_global(const llvm::GlobalVariable&);
  std::uint64_t add_local(const std::string& name, std::int64_t bytes, std::int64_t stride);
  void note_constants(const llvm::Instruction&);

  // In decode.cpp.
  int emit(Instruction, int result, int a = 0, int b = 0, int c = 0, int d = 0);
  void emit_failure(Op, const std::string& reason);
  void move(int to, int from, std::size_t count);
  void decode_arguments();
  void decode(const llvm::Instruction&);
  void decode_comparison(const llvm::Instruction&);
  void decode_cast(const llvm::Instruction&);
  void decode_index(const llvm::Instruction&);
  void decode_access(const llvm::Instruction&);
  void decode_member(const llvm::Instruction&);
  void decode_terminator(const llvm::Instruction&);
  void jump(const llvm::BasicBlock& from, const llvm::BasicBlock& to);

  // In decode_calls.cpp. Each returns whether the name was one of its own.
  void decode_call(const llvm::CallBase&);
  bool decode_integer_function(const llvm::CallBase&, std::string_view name, bool is_signed);
  bool decode_maths(const llvm::CallBase&, std::string_view name);
  bool decode_atomic(const llvm::CallBase&, std::string_view name, bool is_signed);
  bool decode_collective(const llvm::CallBase&, std::string_view name);
  bool decode_runtime(const llvm::CallBase&, std::string_view name);

  // In decode_ptx.cpp.
  class Ptx;
  void decode_ptx(const llvm::CallBase&);

  const GeneratedKernel& kernel_;
  const llvm::DataLayout& layout_;
  Program program_;
  Place place_;
  std::map<const llvm::Value*, int> slots_;
  std::map<std::uint64_t, int> constants_;
  std::map<const llvm::GlobalVariable*, std::uint64_t> globals_;
  std::map<std::size_t, int> jumps_;  ///< The label that each goes to.
  std::uint64_t dynamic_shared_ = 0;
};

}  // namespace safetile::detail::port
