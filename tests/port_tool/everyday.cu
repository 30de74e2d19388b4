// Valid CUDA that names much of the prelude. It is parsed, never run.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <curand_kernel.h>
#include <device_launch_parameters.h>
#include <math_constants.h>
#include <mma.h>

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>

namespace cg = cooperative_groups;

static_assert(alignof(float4) == 16 && alignof(float3) == 4 && alignof(float2) == 8 && alignof(uchar4) == 4);
static_assert(alignof(short4) == 8 && alignof(double2) == 16 && alignof(half2) == 4 && sizeof(nv_bfloat16) == 2);

__global__ void maths(float* a, double* d, int* n) {
  assert(a != nullptr);
  float sine, cosine;
  sincosf(a[0], &sine, &cosine);
  static_assert(sizeof(sqrt(a[0])) == 4 && sizeof(rsqrt(a[0])) == 4 && sizeof(min(a[0], d[0])) == 8);
  a[0] = rsqrtf(sine) + exp10f(cosine) + __expf(a[1]) + __fdividef(a[1], a[2]) + __saturatef(a[3]) + normcdff(a[4]);
  a[1] = std::max(std::abs(a[0]), std::numeric_limits<float>::lowest()) + FLT_MAX + CUDART_PI_F + std::tanh(a[1]);
  d[0] = pow(d[0], 2) + fma(d[0], d[1], d[2]) + __dmul_rn(d[0], d[1]) + isnan(d[0]) + std::isinf(a[0]);
  n[0] = min(n[0], threadIdx.x) + abs(n[1]) + __float2int_rn(a[0]) + __float_as_int(a[0]) + max(1ll, 2ll);
  n[1] = __popc(n[0]) + __ffs(n[0]) + __clz(n[0]) + __brev(n[0]) + __byte_perm(n[0], n[1], 0x3210) + __umul24(2, 3);
  memcpy(n, a, 4);
  printf("%d\n", n[0]);
}

__global__ void vectors(const float4* __restrict__ in, float4* out, cuComplex* c) {
  const float4 v = __ldg(in + threadIdx.x);
  __stcs(out, make_float4(v.w, v.z, v.y, __ldcs(&in->x)));
  const dim3 place = threadIdx;
  c[place.x] = cuCmulf(c[0], make_cuComplex(1, 2));
}

__global__ void halves(half* h, half2* h2, nv_bfloat16* b, nv_bfloat162* b2, float* a) {
  __device__ __shared__ half staged[32];
  volatile half* fresh = staged;
#pragma unroll
  fresh[1] = h[0]++;
  const half copy = fresh[1];
  h[2] = copy;
  staged[0] = __hfma(h[0], __float2half(a[0]), h[1] * h[2]);
  h[0] += -staged[0] / half(2);
  h[1] = h[0] > h[1] ? hexp(h[0]) : __hmax(h[0], __shfl_xor_sync(0xffffffff, h[1], 1));
  h2[0] = __hadd2(h2[0], __floats2half2_rn(a[0], a[1])) * __half2half2(h[0]);
  b[0] = (nv_bfloat16)((float)b[1] + __bfloat162float(b[2]) + __half22float2(h2[0]).x + (int)h[0]);
  b2[0] = __halves2bfloat162(b[0], __float2bfloat16_rn(__low2float(b2[1])));
  atomicAdd(h, h[1]);
  atomicAdd(b2, b2[1]);
}

__global__ void warps(int* n, unsigned* u, float* a) {
  a[0] = __shfl_down_sync(0xffffffff, a[0], 1) + __shfl_sync(__activemask(), a[1], 0, warpSize / 2);
  n[0] = __any_sync(~0u, n[0]) + __all_sync(~0u, n[1]) + __ballot_sync(~0u, n[2]) + __reduce_add_sync(~0u, n[3]);
  n[1] = __syncthreads_count(n[0]);
  __syncwarp();
  __threadfence();
  atomicSub(n, atomicCAS(n, 0, 1) + atomicInc(u, 4) + atomicMax(n, 2) + atomicExch(a, 1) + atomicAdd_block(a, 1));
}

__device__ void wait_for(const cg::thread_group& group) { group.sync(); }

__global__ void groups(float* a, float2* pairs) {
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  const auto quad = cg::tiled_partition<4>(warp);
  a[cg::this_grid().thread_rank()] = cg::reduce(warp, a[0], cg::greater<float>()) + cg::exclusive_scan(quad, a[1]);
  pairs[warp.meta_group_rank()] = quad.shfl_xor(pairs[block.group_index().x], 1);
  a[block.thread_rank()] = warp.any(a[0] > 0) + quad.ballot(a[0] > 0);
  cg::sync(block);
  wait_for(cg::tiled_partition(block, 8));
}

__global__ void tensor_cores(const half* h, float* a) {
  using namespace nvcuda;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0.0f);
  wmma::load_matrix_sync(left, h, 16);
  wmma::load_matrix_sync(right, h, 16);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(a, sum, 16, wmma::mem_row_major);
}

__global__ void others_that_are_refused_by_name(float* a, cudaTextureObject_t texture, curandState* state) {
  curand_init(1, 2, 3, state);
  a[0] = tex2D<float>(texture, 0.5f, 0.5f) + curand_uniform(state) + clock() + clock64() + __match_any_sync(~0u, 1);
  free(malloc(4));
  delete new int;
}
