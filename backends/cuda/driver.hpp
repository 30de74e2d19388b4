#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "backends/common/shared_library.hpp"

namespace safetile::detail::cuda {

struct Driver {
  SharedLibrary library;

  SAFETILE_IMPORT(cuInit);
  SAFETILE_IMPORT(cuDriverGetVersion);
  SAFETILE_IMPORT(cuGetErrorName);
  SAFETILE_IMPORT(cuGetErrorString);
  SAFETILE_IMPORT(cuDeviceGetCount);
  SAFETILE_IMPORT(cuDeviceGet);
  SAFETILE_IMPORT(cuDeviceGetName);
  SAFETILE_IMPORT(cuDeviceGetAttribute);
  SAFETILE_IMPORT(cuDevicePrimaryCtxRetain);
  SAFETILE_IMPORT(cuCtxGetCurrent);
  SAFETILE_IMPORT(cuCtxSetCurrent);
  SAFETILE_IMPORT(cuCtxGetDevice_v2);

  SAFETILE_IMPORT(cuMemPoolCreate);
  SAFETILE_IMPORT(cuMemPoolSetAttribute);
  SAFETILE_IMPORT(cuMemAllocFromPoolAsync);
  SAFETILE_IMPORT(cuMemFreeAsync);
  SAFETILE_IMPORT(cuMemAlloc);
  SAFETILE_IMPORT(cuMemFree);
  SAFETILE_IMPORT(cuMemHostAlloc);
  SAFETILE_IMPORT(cuMemFreeHost);
  SAFETILE_IMPORT(cuMemsetD8Async);
  SAFETILE_IMPORT(cuMemsetD16Async);
  SAFETILE_IMPORT(cuMemsetD32Async);
  SAFETILE_IMPORT(cuMemcpyAsync);

  SAFETILE_IMPORT(cuStreamCreate);
  SAFETILE_IMPORT(cuStreamGetCtx);
  SAFETILE_IMPORT(cuStreamIsCapturing);
  SAFETILE_IMPORT(cuThreadExchangeStreamCaptureMode);
  SAFETILE_IMPORT(cuStreamQuery);
  SAFETILE_IMPORT(cuStreamSynchronize);
  SAFETILE_IMPORT(cuStreamWaitEvent);
  SAFETILE_IMPORT(cuStreamWaitValue32);
  SAFETILE_IMPORT(cuLaunchHostFunc);
  SAFETILE_IMPORT(cuEventCreate);
  SAFETILE_IMPORT(cuEventRecord);
  SAFETILE_IMPORT(cuEventQuery);
  SAFETILE_IMPORT(cuEventSynchronize);

  SAFETILE_IMPORT(cuModuleLoadData);
  SAFETILE_IMPORT(cuModuleUnload);
  SAFETILE_IMPORT(cuModuleGetFunction);
  SAFETILE_IMPORT(cuFuncSetAttribute);
  SAFETILE_IMPORT(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  SAFETILE_IMPORT(cuOccupancyMaxActiveClusters);
  SAFETILE_IMPORT(cuTensorMapEncodeTiled);
  SAFETILE_IMPORT(cuLaunchKernel);
  SAFETILE_IMPORT(cuLaunchKernelEx);

  SAFETILE_IMPORT(cuGraphCreate);
  SAFETILE_IMPORT(cuGraphDestroy);
  SAFETILE_IMPORT(cuGraphAddKernelNode);
  SAFETILE_IMPORT(cuGraphAddMemcpyNode);
  SAFETILE_IMPORT(cuGraphAddDependencies);
  SAFETILE_IMPORT(cuGraphInstantiate);
  SAFETILE_IMPORT(cuGraphExecKernelNodeSetParams);
  SAFETILE_IMPORT(cuGraphExecMemcpyNodeSetParams);
  SAFETILE_IMPORT(cuGraphLaunch);
  SAFETILE_IMPORT(cuGraphExecDestroy);
};

/// The initialised driver. Throws DeviceError, with what to install, if there is none.
const Driver& driver();

/// Throws the DeviceError "CUDA could not <action>: ...".
[[noreturn]] void fail(CUresult result, std::string_view action);

inline void check(CUresult result, std::string_view action) {
  if (result != CUDA_SUCCESS) fail(result, action);
}

inline CUdeviceptr device_pointer(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

}  // namespace safetile::detail::cuda
