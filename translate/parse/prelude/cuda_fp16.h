// IEEE half precision.
#pragma once

#include "parts/narrow_floats.h"

#define __CUDA_FP16_TYPES_EXIST__

#pragma clang force_cuda_host_device begin
SAFETILE_NARROW_TYPES(__half, __half2, _Float16)
SAFETILE_NARROW_CONVERSIONS(__half, __half2, half)
SAFETILE_NARROW_INTRINSICS(__half, __half2)
#ifndef __CUDA_NO_HALF_OPERATORS__
SAFETILE_NARROW_OPERATORS(__half, , )
SAFETILE_NARROW_STEP(__half, ++, +)
SAFETILE_NARROW_STEP(__half, --, -)
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
SAFETILE_NARROW_OPERATORS(__half2, 2, b)
#endif
#pragma clang force_cuda_host_device end

using half = __half;
using half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;

#define CUDART_ZERO_FP16 __half(0.0f)
#define CUDART_ONE_FP16 __half(1.0f)
#define CUDART_MAX_NORMAL_FP16 __half(65504.0f)
#define CUDART_INF_FP16 __half(INFINITY)
