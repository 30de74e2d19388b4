// bfloat16.
#pragma once

#include "cuda_fp16.h"

#define __CUDA_BF16_TYPES_EXIST__

#pragma clang force_cuda_host_device begin
SAFETILE_NARROW_TYPES(__nv_bfloat16, __nv_bfloat162, __bf16)
SAFETILE_NARROW_CONVERSIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)
SAFETILE_NARROW_INTRINSICS(__nv_bfloat16, __nv_bfloat162)
#ifndef __CUDA_NO_BFLOAT16_OPERATORS__
SAFETILE_NARROW_OPERATORS(__nv_bfloat16, , )
SAFETILE_NARROW_STEP(__nv_bfloat16, ++, +)
SAFETILE_NARROW_STEP(__nv_bfloat16, --, -)
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
SAFETILE_NARROW_OPERATORS(__nv_bfloat162, 2, b)
#endif
#pragma clang force_cuda_host_device end

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDART_ZERO_BF16 __nv_bfloat16(0.0f)
#define CUDART_ONE_BF16 __nv_bfloat16(1.0f)
#define CUDART_INF_BF16 __nv_bfloat16(INFINITY)
