// HIP, as it is on a device with warps of 32.
#pragma once

#define __HIPCC__ 1
#define __HIP_DEVICE_COMPILE__ 1

SAFETILE_HOST_API(hip)
using hipDeviceProp_t = cudaDeviceProp;
using hipTextureObject_t = cudaTextureObject_t;
using hipSurfaceObject_t = cudaSurfaceObject_t;
SAFETILE_HOST_CALL(hip, HostMalloc)
SAFETILE_HOST_CALL(hip, HostFree)

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) \
  kernel<<<grid, block, shared, stream>>>(__VA_ARGS__)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

inline __device__ unsigned __lane_id() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32;
}
template <class T>
__device__ T unsafeAtomicAdd(T* address, typename __safetile::Same<T>::type value) {
  return atomicAdd(address, value);
}
