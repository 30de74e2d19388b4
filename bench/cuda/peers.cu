// Hand-written CUDA kernels: the peers, and what makes and compares their data. NVRTC compiles them with no headers.

enum Type : int { f32, f16, bf16 };

__device__ long long thread_number() { return blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x; }

__device__ float load(const void* data, long long i, Type type) {
  if (type == f32) return static_cast<const float*>(data)[i];
  const unsigned short bits = static_cast<const unsigned short*>(data)[i];
  float value = __uint_as_float(static_cast<unsigned>(bits) << 16);
  if (type == f16) asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ void store(void* data, long long i, Type type, float value) {
  if (type == f32) {
    static_cast<float*>(data)[i] = value;
    return;
  }
  unsigned short bits;
  if (type == f16) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  } else {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  }
  static_cast<unsigned short*>(data)[i] = bits;
}

// SplitMix64 of the position, then the Box-Muller transform.
extern "C" __global__ void fill_normal(void* data, long long count, Type type, unsigned seed) {
  const long long i = thread_number();
  if (i >= count) return;
  unsigned long long hash = (i + (static_cast<unsigned long long>(seed) << 40) + 1) * 0x9E3779B97F4A7C15ULL;
  hash = (hash ^ hash >> 30) * 0xBF58476D1CE4E5B9ULL;
  hash = (hash ^ hash >> 27) * 0x94D049BB133111EBULL;
  hash ^= hash >> 31;
  const float radius = sqrtf(-2 * logf(((hash >> 40) + 1) * 0x1p-24F));
  store(data, i, type, radius * cospif((hash & 0xFFFFFF) * 0x1p-23F));
}

// Adds the squares of the differences to sums[0], and those of the expected values to sums[1].
extern "C" __global__ void sum_squares(double* sums, const void* got, const void* expected, long long count,
                                       Type type) {
  double differences = 0;
  double values = 0;
  for (long long i = thread_number(); i < count; i += gridDim.x * blockDim.x) {
    const double value = load(expected, i, type);
    const double difference = load(got, i, type) - value;
    differences += difference * difference;
    values += value * value;
  }
  atomicAdd(&sums[0], differences);
  atomicAdd(&sums[1], values);
}

extern "C" __global__ void bias_relu(void* c, const void* bias, long long count, int columns, Type type) {
  const long long i = thread_number();
  if (i < count) store(c, i, type, fmaxf(load(c, i, type) + load(bias, i % columns, type), 0));
}

// The two peers move 16 bytes in each access, and have one thread for each vector.

extern "C" __global__ void add_f32(float4* __restrict__ z, const float4* __restrict__ x, const float4* __restrict__ y,
                                   unsigned vectors) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= vectors) return;
  const float4 a = x[i];
  const float4 b = y[i];
  z[i] = float4{a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

__device__ unsigned fma_bf16x2(unsigned a, unsigned x, unsigned y) {
  unsigned result;
  asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(x), "r"(y));
  return result;
}

// `a` holds the factor in both halves.
extern "C" __global__ void axpy_bf16(uint4* __restrict__ y, const uint4* __restrict__ x, unsigned a, unsigned vectors) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= vectors) return;
  const uint4 p = x[i];
  const uint4 q = y[i];
  y[i] = uint4{fma_bf16x2(a, p.x, q.x), fma_bf16x2(a, p.y, q.y), fma_bf16x2(a, p.z, q.z), fma_bf16x2(a, p.w, q.w)};
}
