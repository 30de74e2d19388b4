// Atomic operations and fences.
#pragma once

#define SAFETILE_SCOPED(name, T)                                              \
  inline T name##_block(T* address, T value) { return name(address, value); } \
  inline T name##_system(T* address, T value) { return name(address, value); }

#define SAFETILE_ATOMIC(name, T) \
  T name(T* address, T value);   \
  SAFETILE_SCOPED(name, T)

#define SAFETILE_INTEGER_ATOMICS(T)                                                                          \
  SAFETILE_ATOMIC(atomicAdd, T)                                                                              \
  SAFETILE_ATOMIC(atomicMin, T)                                                                              \
  SAFETILE_ATOMIC(atomicMax, T)                                                                              \
  SAFETILE_ATOMIC(atomicAnd, T)                                                                              \
  SAFETILE_ATOMIC(atomicOr, T)                                                                               \
  SAFETILE_ATOMIC(atomicXor, T)                                                                              \
  SAFETILE_ATOMIC(atomicExch, T)                                                                             \
  T atomicCAS(T* address, T expected, T value);                                                              \
  inline T atomicCAS_block(T* address, T expected, T value) { return atomicCAS(address, expected, value); }  \
  inline T atomicCAS_system(T* address, T expected, T value) { return atomicCAS(address, expected, value); } \
  inline T atomicSub(T* address, T value) { return atomicAdd(address, -value); }                             \
  SAFETILE_SCOPED(atomicSub, T)

SAFETILE_INTEGER_ATOMICS(int)
SAFETILE_INTEGER_ATOMICS(unsigned)
SAFETILE_INTEGER_ATOMICS(unsigned long long)
SAFETILE_ATOMIC(atomicMin, long long)
SAFETILE_ATOMIC(atomicMax, long long)
SAFETILE_ATOMIC(atomicInc, unsigned)
SAFETILE_ATOMIC(atomicDec, unsigned)
SAFETILE_ATOMIC(atomicAdd, float)
SAFETILE_ATOMIC(atomicAdd, double)
SAFETILE_ATOMIC(atomicExch, float)
_Float16 atomicAdd(_Float16* address, _Float16 value);
__bf16 atomicAdd(__bf16* address, __bf16 value);
unsigned short atomicCAS(unsigned short* address, unsigned short expected, unsigned short value);

void __threadfence();
void __threadfence_block();
void __threadfence_system();
