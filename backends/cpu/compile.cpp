#include "backends/cpu/compile.hpp"

#include "backends/cpu/code.hpp"
#include "backends/cpu/lower.hpp"
#include "ir/diagnostics.hpp"

namespace safetile::detail::cpu {
namespace {

using TargetMachine = Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine>;

// The lowering has already fused, vectorised and blocked, so LLVM only tidies and hoists.
constexpr const char* passes =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse,adce)";

// LLVM's good register allocator takes quadratic time, which a kernel unrolled to this size cannot afford.
LLVMCodeGenOptLevel choose_level(const ir::Function& function) {
  constexpr int huge = 8000;
  int operations = 0;
  ir::walk(function.body, [&](const ir::Op& op) {
    operations += op.code == Opcode::constant || op.code == Opcode::broadcast ? 0 : 1;
  });
  return operations > huge ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault;
}

TargetMachine make_target(const Machine& machine, LLVMCodeGenOptLevel level) {
  initialize_llvm();
  LLVMTargetRef target = nullptr;
  char* message = nullptr;
  if (LLVMGetTargetFromTriple(machine.triple.c_str(), &target, &message) != 0)
    ir::internal_error(take_message(message));
  return TargetMachine(LLVMCreateTargetMachine(target, machine.triple.c_str(), machine.processor.c_str(),
                                               machine.features.c_str(), level, LLVMRelocPIC, LLVMCodeModelSmall));
}

void verify(LLVMModuleRef module) {
  char* message = nullptr;
  const bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message) != 0;
  ir::expect(!broken, "the CPU lowering made wrong LLVM IR: " + take_message(message));
}

std::vector<std::byte> emit_object(LLVMModuleRef module, LLVMTargetMachineRef target) {
  char* message = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(target, module, LLVMObjectFile, &message, &buffer) != 0) {
    ir::internal_error(take_message(message));
  }
  const Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer> owned(buffer);
  const auto* const start = reinterpret_cast<const std::byte*>(LLVMGetBufferStart(buffer));
  return {start, start + LLVMGetBufferSize(buffer)};
}

}  // namespace

ObjectCode generate(const ir::Function& optimized, const ir::Specialization& specialization, const Machine& machine) {
  const TargetMachine target = make_target(machine, choose_level(optimized));
  Code code(optimized.name, machine);
  const Owned<LLVMTargetDataRef, LLVMDisposeTargetData> layout(LLVMCreateTargetDataLayout(target.get()));
  LLVMSetModuleDataLayout(code.module(), layout.get());
  lower(optimized, specialization, code);
  verify(code.module());
  const Owned<LLVMPassBuilderOptionsRef, LLVMDisposePassBuilderOptions> options(LLVMCreatePassBuilderOptions());
  throw_if(LLVMRunPasses(code.module(), passes, target.get(), options.get()), "optimise a kernel");
  ObjectCode object{.source = take_message(LLVMPrintModuleToString(code.module())),
                    .bytes = emit_object(code.module(), target.get())};
  watch_for_exit();
  return object;
}

}  // namespace safetile::detail::cpu
