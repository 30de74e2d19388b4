// The functions of LLVM's C interface that safetile calls. LLVM is opened at the first call, so a program that compiles
// nothing for the CPU starts without it. Each name below hides LLVM's own, and one that is left out fails to link.
#pragma once

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "backends/common/shared_library.hpp"

namespace safetile::detail::cpu {

/// Throws DeviceError, with what to install, if there is none.
const SharedLibrary& llvm_library();

template <class Function, class Name>
struct LlvmFunction;

template <class Result, class... Parameters, class Name>
struct LlvmFunction<Result(Parameters...), Name> {
  Result operator()(Parameters... arguments) const {
    static const auto function = reinterpret_cast<Result (*)(Parameters...)>(llvm_library().find(Name::text));
    return function(arguments...);
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is declared.
#define SAFETILE_LLVM(name)                    \
  struct name##Name {                          \
    static constexpr const char* text = #name; \
  };                                           \
  inline constexpr LlvmFunction<decltype(::name), name##Name> name {}
// NOLINTEND(bugprone-macro-parentheses)

SAFETILE_LLVM(LLVMAddAttributeAtIndex);
SAFETILE_LLVM(LLVMAddCallSiteAttribute);
SAFETILE_LLVM(LLVMAddFunction);
SAFETILE_LLVM(LLVMAddGlobal);
SAFETILE_LLVM(LLVMAddTargetDependentFunctionAttr);
SAFETILE_LLVM(LLVMAppendBasicBlockInContext);
SAFETILE_LLVM(LLVMArrayType2);
SAFETILE_LLVM(LLVMBuildAlloca);
SAFETILE_LLVM(LLVMBuildAtomicCmpXchg);
SAFETILE_LLVM(LLVMBuildAtomicRMW);
SAFETILE_LLVM(LLVMBuildBinOp);
SAFETILE_LLVM(LLVMBuildBitCast);
SAFETILE_LLVM(LLVMBuildBr);
SAFETILE_LLVM(LLVMBuildCall2);
SAFETILE_LLVM(LLVMBuildCast);
SAFETILE_LLVM(LLVMBuildCondBr);
SAFETILE_LLVM(LLVMBuildExtractElement);
SAFETILE_LLVM(LLVMBuildExtractValue);
SAFETILE_LLVM(LLVMBuildFCmp);
SAFETILE_LLVM(LLVMBuildFNeg);
SAFETILE_LLVM(LLVMBuildFPTrunc);
SAFETILE_LLVM(LLVMBuildGEP2);
SAFETILE_LLVM(LLVMBuildGlobalString);
SAFETILE_LLVM(LLVMBuildICmp);
SAFETILE_LLVM(LLVMBuildInsertElement);
SAFETILE_LLVM(LLVMBuildIntCast2);
SAFETILE_LLVM(LLVMBuildLoad2);
SAFETILE_LLVM(LLVMBuildNSWAdd);
SAFETILE_LLVM(LLVMBuildNeg);
SAFETILE_LLVM(LLVMBuildRet);
SAFETILE_LLVM(LLVMBuildSelect);
SAFETILE_LLVM(LLVMBuildShuffleVector);
SAFETILE_LLVM(LLVMBuildStore);
SAFETILE_LLVM(LLVMConstAllOnes);
SAFETILE_LLVM(LLVMConstBitCast);
SAFETILE_LLVM(LLVMConstInt);
SAFETILE_LLVM(LLVMConstNull);
SAFETILE_LLVM(LLVMConstReal);
SAFETILE_LLVM(LLVMConstVector);
SAFETILE_LLVM(LLVMConsumeError);
SAFETILE_LLVM(LLVMContextCreate);
SAFETILE_LLVM(LLVMContextDispose);
SAFETILE_LLVM(LLVMCreateBuilderInContext);
SAFETILE_LLVM(LLVMCreateEnumAttribute);
SAFETILE_LLVM(LLVMCreateMemoryBufferWithMemoryRangeCopy);
SAFETILE_LLVM(LLVMCreatePassBuilderOptions);
SAFETILE_LLVM(LLVMCreateTargetDataLayout);
SAFETILE_LLVM(LLVMCreateTargetMachine);
SAFETILE_LLVM(LLVMDisposeBuilder);
SAFETILE_LLVM(LLVMDisposeErrorMessage);
SAFETILE_LLVM(LLVMDisposeMemoryBuffer);
SAFETILE_LLVM(LLVMDisposeMessage);
SAFETILE_LLVM(LLVMDisposePassBuilderOptions);
SAFETILE_LLVM(LLVMDisposeTargetData);
SAFETILE_LLVM(LLVMDisposeTargetMachine);
SAFETILE_LLVM(LLVMDoubleTypeInContext);
SAFETILE_LLVM(LLVMFloatTypeInContext);
SAFETILE_LLVM(LLVMFunctionType);
SAFETILE_LLVM(LLVMGetAllocatedType);
SAFETILE_LLVM(LLVMGetBufferSize);
SAFETILE_LLVM(LLVMGetBufferStart);
SAFETILE_LLVM(LLVMGetDefaultTargetTriple);
SAFETILE_LLVM(LLVMGetElementType);
SAFETILE_LLVM(LLVMGetEntryBasicBlock);
SAFETILE_LLVM(LLVMGetEnumAttributeKindForName);
SAFETILE_LLVM(LLVMGetErrorMessage);
SAFETILE_LLVM(LLVMGetFirstInstruction);
SAFETILE_LLVM(LLVMGetHostCPUFeatures);
SAFETILE_LLVM(LLVMGetHostCPUName);
SAFETILE_LLVM(LLVMGetInsertBlock);
SAFETILE_LLVM(LLVMGetIntTypeWidth);
SAFETILE_LLVM(LLVMGetIntrinsicDeclaration);
SAFETILE_LLVM(LLVMGetModuleContext);
SAFETILE_LLVM(LLVMGetNamedFunction);
SAFETILE_LLVM(LLVMGetParams);
SAFETILE_LLVM(LLVMGetPoison);
SAFETILE_LLVM(LLVMGetTargetFromTriple);
SAFETILE_LLVM(LLVMGetTypeKind);
SAFETILE_LLVM(LLVMGetVectorSize);
SAFETILE_LLVM(LLVMGetVersion);
SAFETILE_LLVM(LLVMGlobalGetValueType);
SAFETILE_LLVM(LLVMHalfTypeInContext);
SAFETILE_LLVM(LLVMIntTypeInContext);
SAFETILE_LLVM(LLVMLookupIntrinsicID);
SAFETILE_LLVM(LLVMModuleCreateWithNameInContext);
SAFETILE_LLVM(LLVMOrcAbsoluteSymbols);
SAFETILE_LLVM(LLVMOrcCreateLLJIT);
SAFETILE_LLVM(LLVMOrcDisposeLLJIT);
SAFETILE_LLVM(LLVMOrcJITDylibDefine);
SAFETILE_LLVM(LLVMOrcLLJITAddObjectFile);
SAFETILE_LLVM(LLVMOrcLLJITGetMainJITDylib);
SAFETILE_LLVM(LLVMOrcLLJITLookup);
SAFETILE_LLVM(LLVMOrcLLJITMangleAndIntern);
SAFETILE_LLVM(LLVMPointerTypeInContext);
SAFETILE_LLVM(LLVMPositionBuilder);
SAFETILE_LLVM(LLVMPositionBuilderAtEnd);
SAFETILE_LLVM(LLVMPrintModuleToString);
SAFETILE_LLVM(LLVMRunPasses);
SAFETILE_LLVM(LLVMSetAlignment);
SAFETILE_LLVM(LLVMSetGlobalConstant);
SAFETILE_LLVM(LLVMSetInitializer);
SAFETILE_LLVM(LLVMSetModuleDataLayout);
SAFETILE_LLVM(LLVMSetOrdering);
SAFETILE_LLVM(LLVMSetTarget);
SAFETILE_LLVM(LLVMTargetMachineEmitToMemoryBuffer);
SAFETILE_LLVM(LLVMTypeOf);
SAFETILE_LLVM(LLVMVectorType);
SAFETILE_LLVM(LLVMVerifyModule);
SAFETILE_LLVM(LLVMVoidTypeInContext);

#undef SAFETILE_LLVM

}  // namespace safetile::detail::cpu
