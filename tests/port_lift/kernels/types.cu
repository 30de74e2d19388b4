// Structs, vector types, casts, halves, templates and constants.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>

__global__ void vectors(float* out, const float* in, int quads) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= quads) return;
  float4 v = reinterpret_cast<const float4*>(in)[i];
  v = {v.w, v.x, v.y, v.z};
  reinterpret_cast<float4*>(out)[i] = v;
}

struct Particle {
  float2 position;
  int hits;
  float mass;

  __device__ Particle& moved(float2 by) {
    position.x += by.x / mass;
    position.y += by.y / mass;
    return *this;
  }
};

struct Settings {
  const float* wind;
  float step;
  int count;
};

__global__ void structs(Particle* particles, Settings settings) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= settings.count) return;
  Particle own = particles[i];
  own.mass = fabsf(own.mass) + 1;
  own.moved(make_float2(settings.wind[i], settings.step)).hits ^= 1;
  particles[i] = own;
}

__global__ void pitched(void* image, size_t pitch, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) reinterpret_cast<float*>(static_cast<char*>(image) + y * pitch * 4)[x] = x * 0.5f + y;
}

__global__ void bytes_of_words(unsigned* out, const unsigned* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  union {
    unsigned word;
    uchar4 bytes;
  } pixel;
  pixel.word = in[i] * 0x01030507u;
  pixel.bytes.y = pixel.bytes.x + pixel.bytes.w;
  out[i] = pixel.word;
}

__global__ void halves(half2* out, const half2* a, const __nv_bfloat16* b, half scale, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = __hfma2(a[i], __half2half2(scale), __float2half2_rn(__bfloat162float(b[i])));
}

__constant__ float weights[5];
__constant__ const int steps[5] = {3, 1, 4, 1, 5};

__global__ void constants(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = steps[i % 5];
  for (int k = 0; k < 5; ++k) sum += weights[k] * in[i + steps[k]];
  out[i] = sum;
}

template <class T>
__device__ void order(T& a, T& b) {
  if (b < a) {
    const T old = a;
    a = b;
    b = old;
  }
}

template <class T, int Count>
__global__ void private_sort(T* data, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  T own[Count];
  const auto at = [=](int k) { return i * Count + k; };
  for (int k = 0; k < Count; ++k) own[k] = data[at(k)];
  for (int end = Count - 1; end > 0; --end) {
    for (int k = 0; k < end; ++k) order(own[k], own[k + 1]);
  }
  own[i % Count] = std::max(own[0], T(1));
  int k = 0;
  for (const T value : own) data[at(k++)] = value;
}

template __global__ void private_sort<double, 5>(double*, int);
