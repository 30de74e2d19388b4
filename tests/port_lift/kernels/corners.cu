// Corners of C++ whose meaning a port could lose without a word.
#include <cuda_fp16.h>

template <bool First>
__device__ const float* either(const float* a, const float* b) {
  if (First) return a;
  return b;
}

__global__ void pointers(float* out, const float* a, const float* b, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float* const first = a;
  a = b;
  b = first;
  const float* const end = a + i * 4 + 4;
  float sum = either<true>(a, b)[i] - either<false>(a, b)[i];
  for (const float* p = a + i * 4; p != nullptr; p = p + 1 < end ? p + 1 : nullptr) sum += *p;
  out[i] = sum;
}

struct Tally {
  int count;
  long long total;
};

__global__ void wide_numbers_in_pieces(Tally* tallies, int2* pairs, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  tallies[i].total -= 1000 * i + 1;
  int2 pair = pairs[i];
  auto& whole = reinterpret_cast<unsigned long long&>(pair);
  whole = whole * 77777777777ULL + 1;
  pairs[i] = pair;
}

struct Counter {
  int value;

  __device__ int taken() {
    const auto before = [*this] { return value; };
    value = 0;
    return before();
  }
};

template <class Function>
__device__ int twice(Function function, int x) {
  return function(function(x));
}

__device__ int times_square(int factor, int x) {
  const auto scaled = [=](int y) { return y * factor; };
  return twice(scaled, x);
}

__global__ void closures(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  auto next = [count = i]() mutable { return ++count; };
  next();
  out[i] = next() + Counter{i}.taken() + times_square(2, i) + times_square(3, i);
}

__global__ void signs(long long* out, const unsigned* in, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  constexpr int left = -1;
  if (i >= n) return;
  long long sum = static_cast<int>(~in[i]);
  if (i > 0) sum += in[i + left];
  for (unsigned k = n % 5 + 1; k != -1; --k) sum += k;
  const int hash = i * 2654435761u;
  const long long wide = hash;
  sum += wide < 0 ? 100 : 0;
  sum += (i * 19349663u + 12345u) % 1000 + (i * 22695477u >> 20);
  if (i * 22695477u < 1u << 30) out[i] = sum;
}

__global__ void unrolled_arithmetic(long long* out, const long long* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  long long sum = 0;
  for (long long k = 0; k < 4; ++k) sum += (~in[i] & 255LL << 16 * k) + k * 1000000000 + (k != 0 ? i * (12 / k) : 0);
  out[i] = sum;
}

__global__ void bound_by_a_shift(float* out, int bits) {
  const long i = blockIdx.x * 256L + threadIdx.x;
  if (i < 1L << bits) out[i] = 1;
}

__device__ unsigned or_zero(bool keeps, unsigned value) { return keeps ? value : 0; }

__global__ void exchanges_beside_a_choice(unsigned* out, const unsigned* in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned below = or_zero(i % 2 != 0, __shfl_up_sync(~0u, in[i], 1));
  out[i] = below + (i % 3 == 0 ? __activemask() : 0);
}

__global__ void product_with_a_filler(float* c, const half* a, const half* b) {
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  float sum = 0;
  for (int k = 0; k < 16; ++k) sum += (k < y ? __half2float(a[y * 16 + k]) : 1.0f) * __half2float(b[k * 16 + x]);
  c[y * 16 + x] = sum;
}

__global__ void wrapping(unsigned long long* out, const unsigned* in, long long wide, unsigned long long huge, int n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const unsigned far = i + 1000000;  // As in a launch that is large enough for these to overflow.
  const unsigned cube = far * far * far;
  unsigned long long sum = cube % 1000 + cube / 7 + (far << 7 << 7 >> 9) + min(far * 40503, 1u << 25);
  sum = sum * 31 + static_cast<unsigned long long>(far * 65535) + static_cast<int>(far * 9973) % 10;
  sum = sum * 31 + in[far * 40503 % 7] + in[(in[i] + 60000000) * 1001 % 7] + (far * 40503 < 1u << 25 ? 1 : 0);
  sum = sum * 31 + static_cast<int>(i * (wide + 3000000000)) / 7 + static_cast<unsigned>(i * (wide << 30)) % 7;
  const unsigned long long wider = far;
  sum = sum * 31 + wider * wider * wider * wider % 1000;
  for (unsigned k = far * 40503; k < far * 40503 + 3; ++k) sum += k % 7;
  out[i] = sum * 2 + (static_cast<long long>(huge - 1000000) < 0 ? 1 : 0);
}

__global__ void signs_of_parameters(int* out, unsigned long long wide, unsigned narrow) {
  const int i = threadIdx.x;
  out[i] = (static_cast<long long>(wide) < 0) + 2 * (static_cast<int>(narrow) < i) + 4 * (static_cast<int>(wide) < i) +
           8 * (i + static_cast<int>(narrow) >= 0);
}

__global__ void products_of_24_bits(unsigned* out, const int* in, int rows) {
  const unsigned i = __umul24(blockIdx.x, blockDim.x) + threadIdx.x;
  for (int row = 0; row < 2; ++row) {
    if (i < rows) out[__mul24(i, 2) + row] = __umul24(i + 0x3000000, 40503) + __mul24(in[i] + 0x1800000, -3 - row);
  }
}

struct Generation {
  int count = 0;

  Generation() = default;
  __device__ Generation(const Generation& other) : count(other.count + 1) {}
};

struct Family {
  Generation generation;
  int ages[2] = {3, 4};
};

__device__ Family founded() {
  Family family;
  return family;
}

__device__ const int& larger(const int& a, const int& b) { return a < b ? b : a; }

__global__ void identities(int* out, const int* a, const int* b) {
  const int i = threadIdx.x;
  const int* chosen = &(i % 2 == 0 ? a[i] : a[i + 3]);
  int sum = chosen[1] + larger(a[i], b[i]) + larger(i, 7);
  const int* p = a + i;
  const int* q = i % 2 == 0 ? p : nullptr;
  sum += p == q ? 100 : 0;
  if (i % 4 < 2) p = nullptr;
  if (i % 3 == 0) q = a + 1;
  if (i % 5 == 0) q = nullptr;
  sum += p != q ? 1000 : 0;
  const Family first = founded();
  const Family second = first;
  const auto captured = [second] { return second.generation.count; };
  out[i] = sum + 10000 * (second.generation.count + 3 * captured() + second.ages[1]);
}

__global__ void carried_in_shared_memory(int* out, const int* in, int n) {
  __shared__ int total[256];
  for (int row = blockIdx.x; row < n; row += gridDim.x) {
    if (row < 2) total[threadIdx.x] = 0;
    __syncthreads();
    total[255 - threadIdx.x] += in[row * 256 + threadIdx.x];
    __syncthreads();
    out[row * 256 + threadIdx.x] = total[threadIdx.x];
    __syncthreads();
  }
}

__global__ void refilled_shared_memory(float* out, const float* in, int n) {
  __shared__ float tile[16][33];
  for (int row = blockIdx.x; row < n; row += gridDim.x) {
    for (int k = threadIdx.x; k < 512; k += 256) {
      if (k < n) {
        tile[k / 32][k % 32] = in[row * 512 + k];
      } else {
        tile[k / 32][k % 32] = 0;
      }
    }
    __syncthreads();
    out[row * 256 + threadIdx.x] = tile[threadIdx.x % 16][threadIdx.x / 16 * 2];
    __syncthreads();
  }
}

__global__ void plane_after_a_loop(float* out, int width, int planes) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  for (int plane = 1; plane < planes; ++plane) {
    out[at] = 0;
    at += width;
  }
  out[at] = 1;
}
