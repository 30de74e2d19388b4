// Has Clang's own code generator compile one kernel and what it calls, whatever is wrong with the rest of the file.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "translate/verify/input.hpp"

namespace clang {
class FunctionDecl;
class VarDecl;
}  // namespace clang

namespace llvm {
class Function;
class Instruction;
class LLVMContext;
}  // namespace llvm

namespace safetile::detail::port {

/// A function or variable, as the source has it.
struct Symbol {
  std::string name;
  bool is_signed = false;  ///< A function's first parameter, or what that points at.
  const clang::FunctionDecl* function = nullptr;
  int buffer = -1;  ///< A variable's place in the signature, if it is an input.
};

struct GeneratedKernel {
  std::shared_ptr<llvm::LLVMContext> context;  ///< It owns the module.
  llvm::Function* function = nullptr;          ///< With its callees inlined, and its scalar locals in registers.
  Signature signature;
  std::set<const llvm::Instruction*> loop_tests = {};  ///< The branches that stay in a loop if their condition holds.
  std::map<std::string, Symbol> symbols = {};          ///< By mangled name.
};

/// Variables with no initialiser become inputs, and so do those in `inputs`. Throws CannotVerify.
GeneratedKernel generate(const clang::FunctionDecl& kernel, const std::set<std::string>& inputs);

// These are in signature.cpp.
Signature signature_of(const clang::FunctionDecl& kernel);
void add_variable(Signature&, const clang::VarDecl&);

}  // namespace safetile::detail::port
