// The tests name the lines of this file.
// clang-format off
__global__ void missing_barrier(float* out, const float* in) {
  __shared__ float tile[256];
  tile[threadIdx.x] = in[threadIdx.x];
  out[threadIdx.x] = tile[255 - threadIdx.x];
}

__global__ void stencil_in_place(float* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n - 1) data[i] = data[i + 1];
}

__global__ void stencil_in_place_with_a_barrier(float* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float right = data[i + 1];
  __syncthreads();
  data[i] = right;
}

__global__ void plain_sum(float* total, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) *total += in[i];
}

__global__ void one_result_for_all_blocks(float* total, const float* in) {
  if (threadIdx.x == 0) total[0] = in[blockIdx.x];
}

__global__ void plain_histogram(int* bins, const int* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) bins[data[i]]++;
}

__global__ void plain_maximum(float* largest, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && in[i] > *largest) *largest = in[i];
}

__global__ void barrier_missing_between_turns(float* out, const float* in, int turns) {
  __shared__ float tile[256];
  float sum = 0;
  for (int turn = 0; turn < turns; ++turn) {
    tile[threadIdx.x] = in[turn * 256 + threadIdx.x];
    __syncthreads();
    sum += tile[255 - threadIdx.x];
  }
  out[threadIdx.x] = sum;
}

__global__ void lock(int* mutex, int* counter) {
  while (atomicCAS(mutex, 0, 1) != 0) {
  }
  atomicAdd(counter, 1);
  atomicExch(mutex, 0);
}

__global__ void assembly(unsigned* out) {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  out[threadIdx.x] = lane;
}

__device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

__global__ void recursion(int* out) { out[threadIdx.x] = factorial(threadIdx.x); }

__global__ void pointer_chase(float** rows) { rows[blockIdx.x][threadIdx.x] = 0; }
