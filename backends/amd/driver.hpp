#pragma once

#include <string>
#include <string_view>

#include "backends/amd/hip_api.hpp"
#include "backends/common/shared_library.hpp"
#include "backends/gpu/runtime/chip.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that is declared.
#define SAFETILE_IMPORT_HIP(name) decltype(&hip::name) name = reinterpret_cast<decltype(name)>(library.find(#name))

namespace safetile::detail::amd {

struct Driver {
  SharedLibrary library;

  SAFETILE_IMPORT_HIP(hipInit);
  SAFETILE_IMPORT_HIP(hipRuntimeGetVersion);
  SAFETILE_IMPORT_HIP(hipGetLastError);
  SAFETILE_IMPORT_HIP(hipGetErrorName);
  SAFETILE_IMPORT_HIP(hipGetErrorString);
  SAFETILE_IMPORT_HIP(hipGetDeviceCount);
  SAFETILE_IMPORT_HIP(hipGetDevicePropertiesR0600);
  SAFETILE_IMPORT_HIP(hipDeviceGetAttribute);
  SAFETILE_IMPORT_HIP(hipGetDevice);
  SAFETILE_IMPORT_HIP(hipSetDevice);

  SAFETILE_IMPORT_HIP(hipMemPoolCreate);
  SAFETILE_IMPORT_HIP(hipMemPoolSetAttribute);
  SAFETILE_IMPORT_HIP(hipMallocFromPoolAsync);
  SAFETILE_IMPORT_HIP(hipFreeAsync);
  SAFETILE_IMPORT_HIP(hipMalloc);
  SAFETILE_IMPORT_HIP(hipFree);
  SAFETILE_IMPORT_HIP(hipHostMalloc);
  SAFETILE_IMPORT_HIP(hipHostFree);
  SAFETILE_IMPORT_HIP(hipMemsetD8Async);
  SAFETILE_IMPORT_HIP(hipMemsetD16Async);
  SAFETILE_IMPORT_HIP(hipMemsetD32Async);
  SAFETILE_IMPORT_HIP(hipMemcpyAsync);

  SAFETILE_IMPORT_HIP(hipStreamCreateWithFlags);
  SAFETILE_IMPORT_HIP(hipStreamGetDevice);
  SAFETILE_IMPORT_HIP(hipStreamIsCapturing);
  SAFETILE_IMPORT_HIP(hipThreadExchangeStreamCaptureMode);
  SAFETILE_IMPORT_HIP(hipStreamQuery);
  SAFETILE_IMPORT_HIP(hipStreamSynchronize);
  SAFETILE_IMPORT_HIP(hipStreamWaitEvent);
  SAFETILE_IMPORT_HIP(hipStreamWaitValue32);
  SAFETILE_IMPORT_HIP(hipLaunchHostFunc);
  SAFETILE_IMPORT_HIP(hipEventCreateWithFlags);
  SAFETILE_IMPORT_HIP(hipEventRecord);
  SAFETILE_IMPORT_HIP(hipEventQuery);
  SAFETILE_IMPORT_HIP(hipEventSynchronize);

  SAFETILE_IMPORT_HIP(hipModuleLoadData);
  SAFETILE_IMPORT_HIP(hipModuleUnload);
  SAFETILE_IMPORT_HIP(hipModuleGetFunction);
  SAFETILE_IMPORT_HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor);
  SAFETILE_IMPORT_HIP(hipModuleLaunchKernel);

  SAFETILE_IMPORT_HIP(hipGraphCreate);
  SAFETILE_IMPORT_HIP(hipGraphDestroy);
  SAFETILE_IMPORT_HIP(hipGraphAddKernelNode);
  SAFETILE_IMPORT_HIP(hipGraphAddMemcpyNode1D);
  SAFETILE_IMPORT_HIP(hipGraphAddDependencies);
  SAFETILE_IMPORT_HIP(hipGraphInstantiateWithFlags);
  SAFETILE_IMPORT_HIP(hipGraphExecKernelNodeSetParams);
  SAFETILE_IMPORT_HIP(hipGraphLaunch);
  SAFETILE_IMPORT_HIP(hipGraphExecDestroy);
};

/// The initialised HIP runtime. Throws DeviceError, with what to install, if there is none or it finds no GPU.
const Driver& driver();

/// Such as "HIP 6.3".
std::string describe_runtime();

/// Throws the DeviceError "HIP could not <action>: ...".
[[noreturn]] void fail(gpu::Status status, std::string_view action);

inline void check(gpu::Status status, std::string_view action) {
  if (status != gpu::success) fail(status, action);
}

/// For a call that has a fallback. Its error is cleared, or another library on this thread would take it for its own.
bool succeeded(gpu::Status status);

}  // namespace safetile::detail::amd
