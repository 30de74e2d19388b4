// Complex numbers, with cuFFT's names for them.
#pragma once

#define SAFETILE_COMPLEX(C, T, f)                                                         \
  using C = T##2;                                                                         \
  inline C make_##C(T real, T imaginary) { return {real, imaginary}; }                    \
  inline T cuCreal##f(C a) { return a.x; }                                                \
  inline T cuCimag##f(C a) { return a.y; }                                                \
  inline T cuCabs##f(C a) { return hypot##f(a.x, a.y); }                                  \
  inline C cuConj##f(C a) { return {a.x, -a.y}; }                                         \
  inline C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                         \
  inline C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                         \
  inline C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  inline C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }             \
  inline C cuCdiv##f(C a, C b) {                                                          \
    T length = cuCabs##f(b);                                                              \
    C turned = cuCmul##f(a, {b.x / length, -b.y / length});                               \
    return {turned.x / length, turned.y / length};                                        \
  }

#pragma clang force_cuda_host_device begin
SAFETILE_COMPLEX(cuFloatComplex, float, f)
SAFETILE_COMPLEX(cuDoubleComplex, double, )
using cuComplex = cuFloatComplex;
inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuComplex a) { return {a.x, a.y}; }
inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }
#pragma clang force_cuda_host_device end

using cufftReal = float;
using cufftDoubleReal = double;
using cufftComplex = cuComplex;
using cufftDoubleComplex = cuDoubleComplex;
using cufftHandle = int;
