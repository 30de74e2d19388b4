// The vector types, and a thread's place in its launch.
#pragma once

#define SAFETILE_VECTOR4(name, T, alignment) \
  struct alignas(alignment) name {           \
    T x, y, z, w;                            \
  };                                         \
  constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }

#define SAFETILE_VECTORS(name, T)                                       \
  struct name##1 { T x; };                                              \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                    \
  struct name##3 { T x, y, z; };                                        \
  constexpr name##1 make_##name##1(T x) { return {x}; }                 \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  SAFETILE_VECTOR4(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)

#define SAFETILE_WIDE_VECTORS(name, T) \
  SAFETILE_VECTORS(name, T)            \
  SAFETILE_VECTOR4(name##4_16a, T, 16) \
  SAFETILE_VECTOR4(name##4_32a, T, 32)

SAFETILE_VECTORS(char, signed char)
SAFETILE_VECTORS(uchar, unsigned char)
SAFETILE_VECTORS(short, short)
SAFETILE_VECTORS(ushort, unsigned short)
SAFETILE_VECTORS(int, int)
SAFETILE_VECTORS(uint, unsigned)
SAFETILE_VECTORS(float, float)
SAFETILE_WIDE_VECTORS(long, long)
SAFETILE_WIDE_VECTORS(ulong, unsigned long)
SAFETILE_WIDE_VECTORS(longlong, long long)
SAFETILE_WIDE_VECTORS(ulonglong, unsigned long long)
SAFETILE_WIDE_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

extern const __device__ uint3 threadIdx;
extern const __device__ uint3 blockIdx;
extern const __device__ dim3 blockDim;
extern const __device__ dim3 gridDim;
constexpr int warpSize = 32;
