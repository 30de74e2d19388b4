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

__device__ const float* either(bool first, const float* a, const float* b) {
  if (first) return a;
  return b;
}

__global__ void pointer_by_early_return(float* out, const float* a, const float* b) {
  out[threadIdx.x] = *either(threadIdx.x % 2, a, b);
}

__global__ void pointer_from_the_last_turn(float* out, const float* in, int n) {
  const float* last = nullptr;
  for (int k = 0; k < n; ++k) {
    if (last != nullptr) out[threadIdx.x] += *last;
    last = in + k;
  }
}

__device__ auto scaler(float factor) { return [=](float x) { return factor * x; }; }

__global__ void two_closures(float* out) {
  const auto twice = scaler(2);
  const auto thrice = scaler(3);
  out[threadIdx.x] = twice(1) + thrice(1);
}

__global__ void copied_closure(int* out) {
  auto next = [count = 0]() mutable { return ++count; };
  auto copy = next;
  out[threadIdx.x] = next() + copy();
}

struct Span { int begin; int end = begin + 1; };
struct Maker { int begin; __device__ int end_of(int at) { return Span{at}.end; } };

__global__ void member_from_a_member(int* out) { out[threadIdx.x] = Maker{9}.end_of(threadIdx.x); }

struct Guard { int* count; __device__ Guard(int* count) : count(count) {} __device__ ~Guard() { ++*count; } };

__global__ void destructor_of_a_temporary(int* out) { *Guard(out + threadIdx.x).count = 1; }

__global__ void beyond_a_chosen_element(int* out, const int* a, const int* b) {
  out[threadIdx.x] = (&(threadIdx.x < 5 ? a[0] : b[0]))[1];
}

__global__ void reference_to_what_changes(int* out) {
  int low = 5, own = threadIdx.x;
  const int& least = own < low ? static_cast<const int&>(own) : low;
  own = 0;
  out[threadIdx.x] = least;
}

__global__ void refused_in_an_intrinsic(int* out, int* const* rows) { out[threadIdx.x] = *__ldg(rows); }
