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
