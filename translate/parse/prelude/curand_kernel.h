// cuRAND's device functions, declared so that they are refused by name.
#pragma once

#define SAFETILE_GENERATOR(name) \
  struct name {                  \
    unsigned state[12];          \
  };                             \
  using name##_t = name;
SAFETILE_GENERATOR(curandStateXORWOW)
SAFETILE_GENERATOR(curandStateMRG32k3a)
SAFETILE_GENERATOR(curandStatePhilox4_32_10)
SAFETILE_GENERATOR(curandStateSobol32)
SAFETILE_GENERATOR(curandStateSobol64)
using curandState = curandStateXORWOW;
using curandState_t = curandStateXORWOW;
using curandDirectionVectors32_t = unsigned[32];
using curandDirectionVectors64_t = unsigned long long[64];

#define SAFETILE_DRAW(T, name)  \
  template <class... Arguments> \
  __device__ T name(Arguments...);
SAFETILE_DRAW(void, curand_init)
SAFETILE_DRAW(void, skipahead)
SAFETILE_DRAW(unsigned, curand)
SAFETILE_DRAW(uint4, curand4)
SAFETILE_DRAW(unsigned, curand_poisson)
SAFETILE_DRAW(float, curand_uniform)
SAFETILE_DRAW(float4, curand_uniform4)
SAFETILE_DRAW(double, curand_uniform_double)
SAFETILE_DRAW(float, curand_normal)
SAFETILE_DRAW(float2, curand_normal2)
SAFETILE_DRAW(float4, curand_normal4)
SAFETILE_DRAW(double, curand_normal_double)
SAFETILE_DRAW(float, curand_log_normal)
