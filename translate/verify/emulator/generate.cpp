#include "translate/verify/emulator/generate.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/Basic/CodeGenOptions.h>
#include <clang/Basic/Diagnostic.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace safetile::detail::port {
namespace {

using Declarations = std::vector<const clang::Decl*>;

/// One run of the code generator. Its diagnostics are its own, so it does not see those of the parse.
class Generation {
 public:
  Generation(const clang::FunctionDecl& kernel, const Declarations& definitions, llvm::LLVMContext& context)
      : diagnostics_(clang::DiagnosticIDs::create(), diagnostic_options_, &errors_, /*ShouldOwnClient=*/false) {
    clang::ASTContext& ast = kernel.getASTContext();
    diagnostics_.setSourceManager(&ast.getSourceManager());
    options_.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
    options_.DebugColumnInfo = 1;
    generator_ = clang::CreateLLVMCodeGen(diagnostics_, "kernel", llvm::vfs::getRealFileSystem(), header_options_,
                                          preprocessor_options_, options_, context);
    generator_->Initialize(ast);
    for (const clang::Decl* definition : definitions) {
      generator_->HandleTopLevelDecl(clang::DeclGroupRef(const_cast<clang::Decl*>(definition)));
    }
    const clang::GlobalDecl entry(&kernel, clang::KernelReferenceKind::Kernel);
    generator_->GetAddrOfGlobal(entry, /*isForDefinition=*/false);
    name_ = generator_->GetMangledName(entry).str();
    generator_->HandleTranslationUnit(ast);
    if (errors_.err_begin() != errors_.err_end()) {
      throw CannotVerify("Clang cannot compile the original: " + errors_.err_begin()->second);
    }
  }

  llvm::Module& module() { return *generator_->GetModule(); }
  llvm::Function* release_kernel() { return generator_->ReleaseModule().release()->getFunction(name_); }
  const clang::Decl* declaration_of(const llvm::GlobalValue& global) {
    return generator_->GetDeclForMangledName(global.getName());
  }

  /// Adds the definitions that the module refers to and lacks. Returns whether there were any.
  bool add_missing(Declarations& definitions) {
    const std::size_t before = definitions.size();
    for (const llvm::GlobalValue& global : module().global_values()) {
      const clang::Decl* found = global.isDeclaration() ? declaration_of(global) : nullptr;
      if (const auto* function = llvm::dyn_cast_or_null<clang::FunctionDecl>(found)) found = function->getDefinition();
      if (const auto* variable = llvm::dyn_cast_or_null<clang::VarDecl>(found)) found = variable->getDefinition();
      if (found != nullptr && !found->isInvalidDecl() && !llvm::is_contained(definitions, found)) {
        definitions.push_back(found);
      }
    }
    return definitions.size() > before;
  }

 private:
  clang::TextDiagnosticBuffer errors_;
  clang::DiagnosticOptions diagnostic_options_;
  clang::DiagnosticsEngine diagnostics_;
  clang::HeaderSearchOptions header_options_;
  clang::PreprocessorOptions preprocessor_options_;
  clang::CodeGenOptions options_;
  std::unique_ptr<clang::CodeGenerator> generator_;
  std::string name_;
};

void promote_locals(llvm::Function& function) {
  while (true) {
    std::vector<llvm::AllocaInst*> locals;
    for (llvm::Instruction& instruction : function.getEntryBlock()) {
      auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
      if (local != nullptr && llvm::isAllocaPromotable(local)) locals.push_back(local);
    }
    if (locals.empty()) return;
    // LLVM would give an uninitialised variable whatever value suits it, and so hide the read.
    for (llvm::AllocaInst* local : locals) {
      const auto after = std::next(local->getIterator());
      auto* garbage = new llvm::FreezeInst(llvm::PoisonValue::get(local->getAllocatedType()), "", after);
      new llvm::StoreInst(garbage, local, after);
    }
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(locals, dominators);
  }
}

bool inline_calls(llvm::Function& function) {
  std::vector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee != nullptr && !callee->isDeclaration()) calls.push_back(call);
  }
  bool changed = false;
  for (llvm::CallBase* call : calls) {
    llvm::InlineFunctionInfo info;
    changed |= llvm::InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false).isSuccess();
  }
  return changed;
}

/// No optimisation is run, since any might merge the accesses of a race, or assume that a fault cannot happen.
void flatten(llvm::Function& kernel) {
  constexpr int most_depth = 32;
  constexpr unsigned most_instructions = 200'000;
  for (llvm::Function& function : *kernel.getParent()) {
    if (!function.isDeclaration()) promote_locals(function);
  }
  for (int depth = 0; depth < most_depth && kernel.getInstructionCount() < most_instructions; ++depth) {
    if (!inline_calls(kernel)) break;
    promote_locals(kernel);
  }
  llvm::EliminateUnreachableBlocks(kernel);
  for (llvm::BasicBlock& block : llvm::make_early_inc_range(kernel)) llvm::MergeBlockIntoPredecessor(&block);
  // A load that nothing uses does not happen on a GPU either.
  llvm::SmallVector<llvm::WeakTrackingVH> all;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) all.emplace_back(&instruction);
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(all);
  llvm::SplitAllCriticalEdges(kernel);
  for (llvm::BasicBlock& block : kernel) {
    if (block.getSinglePredecessor() != nullptr) llvm::FoldSingleEntryPHINodes(&block);
  }
}

std::set<const llvm::Instruction*> loop_tests_in(llvm::Function& function) {
  const llvm::LoopInfo loops{llvm::DominatorTree(function)};
  std::set<const llvm::Instruction*> tests;
  for (const llvm::BasicBlock& block : function) {
    const llvm::Loop* loop = loops.getLoopFor(&block);
    const llvm::Instruction* end = block.getTerminator();
    if (loop == nullptr || end->getNumSuccessors() != 2) continue;
    if (loop->contains(end->getSuccessor(0)) && !loop->contains(end->getSuccessor(1))) tests.insert(end);
  }
  return tests;
}

bool is_used_by(const llvm::Value& value, const llvm::Function& function) {
  return llvm::any_of(value.users(), [&](const llvm::User* user) {
    if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user))
      return instruction->getFunction() == &function;
    return !llvm::isa<llvm::GlobalValue>(user) && is_used_by(*user, function);
  });
}

bool is_input(const clang::VarDecl& variable, const std::set<std::string>& inputs) {
  if (variable.hasAttr<clang::CUDASharedAttr>() || variable.getType()->isIncompleteType()) return false;
  if (inputs.contains(variable.getQualifiedNameAsString())) return true;
  const clang::Expr* initialiser = variable.getAnyInitializer();
  if (initialiser == nullptr)
    return !variable.getType().isConstQualified() || variable.hasAttr<clang::CUDAConstantAttr>();
  const auto* construction = llvm::dyn_cast<clang::CXXConstructExpr>(initialiser);
  return construction != nullptr && construction->getNumArgs() == 0 && !variable.getType().isConstQualified();
}

Symbol symbol_of(const llvm::GlobalValue& global, const clang::Decl* declaration) {
  const auto* named = llvm::dyn_cast_or_null<clang::NamedDecl>(declaration);
  if (named == nullptr) {
    const std::string name = llvm::demangle(global.getName());
    return {name.substr(name.rfind(':') + 1)};
  }
  Symbol symbol{.name = named->getNameAsString(), .function = named->getAsFunction()};
  if (symbol.function != nullptr && !symbol.function->param_empty()) {
    const clang::QualType first = symbol.function->getParamDecl(0)->getType();
    symbol.is_signed = (first->isPointerType() ? first->getPointeeType() : first)->isSignedIntegerType();
  }
  return symbol;
}

}  // namespace

GeneratedKernel generate(const clang::FunctionDecl& kernel, const std::set<std::string>& inputs) {
  const clang::FunctionDecl* definition = kernel.getDefinition();
  if (definition == nullptr || definition->isTemplated() || definition->isInvalidDecl()) {
    throw CannotVerify("the original has no definition that can be compiled");
  }
  GeneratedKernel result{std::make_shared<llvm::LLVMContext>(), nullptr, signature_of(*definition)};

  // Clang emits only the definitions that it was handed, and each may ask for more.
  Declarations definitions{definition};
  std::optional<Generation> generation;
  do {
    generation.emplace(*definition, definitions, *result.context);
  } while (generation->add_missing(definitions));

  const llvm::Module& module = generation->module();
  result.function = generation->release_kernel();
  if (result.function == nullptr || result.function->isDeclaration()) {
    throw CannotVerify("Clang generates no code for the original");
  }
  flatten(*result.function);
  result.loop_tests = loop_tests_in(*result.function);

  for (const llvm::GlobalValue& global : module.global_values()) {
    const clang::Decl* declaration = generation->declaration_of(global);
    Symbol& symbol = result.symbols[global.getName().str()] = symbol_of(global, declaration);
    const auto* variable = llvm::dyn_cast_or_null<clang::VarDecl>(declaration);
    if (variable != nullptr && is_used_by(global, *result.function) && is_input(*variable, inputs)) {
      symbol.buffer = static_cast<int>(result.signature.buffers.size());
      add_variable(result.signature, *variable);
    }
  }
  return result;
}

}  // namespace safetile::detail::port
