// Shared memory, warps and atomics.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__global__ void tree_sum(float* sums, const float* in, int n) {
  __shared__ float partial[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void tree_that_stops_early(int* sums, const int* in) {
  __shared__ int partial[256];
  partial[threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  for (int half = 128; half > 1; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void volatile_tail(int* sums, const int* in) {
  extern __shared__ int partial[];
  const unsigned t = threadIdx.x;
  partial[t] = in[blockIdx.x * 256 + t];
  __syncthreads();
  for (unsigned half = 128; half > 32; half >>= 1) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t < 32) {
    volatile int* warp = partial;
    for (int half = 32; half > 0; half /= 2) warp[t] += warp[t + half];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

__global__ void two_level_sum(float* total, const float* in, int n) {
  __shared__ float of_warp[32];
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += in[i];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : 0;
  if (threadIdx.x / 32 == 0) sum = warp_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void every_lane_of_a_ladder(float* out, const float* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = warp_sum(in[i]);
}

__global__ void warp_per_row(float* out, const float* in, int rows, int columns) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
  if (row >= rows) return;
  float largest = -INFINITY;
  for (int j = warp.thread_rank(); j < columns; j += warp.size()) largest = fmaxf(largest, in[row * columns + j]);
  largest = cg::reduce(warp, largest, cg::greater<float>());
  for (int j = warp.thread_rank(); j < columns; j += warp.size())
    out[row * columns + j] = in[row * columns + j] - largest;
}

__global__ void votes(unsigned* out, const int* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned odd = __ballot_sync(0xffffffff, in[i] & 1);
  int scanned = in[i];
  for (int distance = 1; distance < 8; distance *= 2) {
    const int left = __shfl_up_sync(0xffffffff, scanned, distance, 8);
    if (threadIdx.x % 8 >= distance) scanned += left;
  }
  out[i] =
      __popc(odd << (threadIdx.x % 32)) + __any_sync(0xffffffff, in[i] == 3) + scanned + __syncthreads_count(in[i] > 2);
}

__global__ void block_scan(int* out, const int* in, int n) {
  __shared__ int buffers[2][256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  int current = 0;
  buffers[0][threadIdx.x] = i < n ? in[i] : 0;
  __syncthreads();
  for (int distance = 1; distance < 256; distance *= 2) {
    const int left = threadIdx.x >= distance ? buffers[current][threadIdx.x - distance] : 0;
    buffers[1 - current][threadIdx.x] = buffers[current][threadIdx.x] + left;
    current = 1 - current;
    __syncthreads();
  }
  if (i < n) out[i] = buffers[current][threadIdx.x];
}

__global__ void tiled_transpose(float* out, const float* in, int width, int height) {
  __shared__ float tile[16][17];
  int x = blockIdx.x * 16 + threadIdx.x;
  int y = blockIdx.y * 16 + threadIdx.y;
  if (x < width && y < height) tile[threadIdx.y][threadIdx.x] = in[y * width + x];
  __syncthreads();
  x = blockIdx.y * 16 + threadIdx.x;
  y = blockIdx.x * 16 + threadIdx.y;
  if (x < height && y < width) out[y * height + x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void tiled_matmul(float* c, const float* a, const float* b, int n) {
  __shared__ float left[16][16];
  __shared__ float right[16][16];
  const int row = blockIdx.y * 16 + threadIdx.y;
  const int column = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (int tile = 0; tile < (n + 15) / 16; ++tile) {
    left[threadIdx.y][threadIdx.x] = row < n && tile * 16 + threadIdx.x < n ? a[row * n + tile * 16 + threadIdx.x] : 0;
    if (column < n && tile * 16 + threadIdx.y < n) {
      right[threadIdx.y][threadIdx.x] = b[(tile * 16 + threadIdx.y) * n + column];
    } else {
      right[threadIdx.y][threadIdx.x] = 0;
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

__global__ void histogram(unsigned* bins, int* largest, const unsigned char* bytes, int n) {
  __shared__ unsigned own[256];
  __shared__ int own_largest;
  own[threadIdx.x] = 0;
  if (threadIdx.x == 0) own_largest = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
    atomicAdd(&own[bytes[i]], 1);
    atomicMax(&own_largest, bytes[i]);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
  if (threadIdx.x == 0) atomicMax(largest, own_largest);
}

__global__ void float_max_by_swapping(float* largest, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int* bits = reinterpret_cast<int*>(largest);
  int old = *bits;
  int assumed;
  do {
    assumed = old;
    old = atomicCAS(bits, assumed, __float_as_int(fmaxf(in[i], __int_as_float(assumed))));
  } while (assumed != old);
}

__global__ void scatter_by_data(float* out, const float* in, const int* places, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[places[i]] = in[i];
}

__global__ void eliminate_below_pivot(float* matrix, int n, int pivot) {
  const int row = pivot + 1 + blockIdx.y * blockDim.y + threadIdx.y;
  const int column = pivot + 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (row < n && column < n) matrix[row * n + column] -= matrix[row * n + pivot] * matrix[pivot * n + column];
}
