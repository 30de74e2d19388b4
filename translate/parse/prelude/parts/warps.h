// Barriers, shuffles and votes.
#pragma once

// Clang has this one built in, for the device alone.
#pragma clang force_cuda_host_device end
extern "C" __device__ void __syncthreads();
#pragma clang force_cuda_host_device begin
int __syncthreads_count(int predicate);
int __syncthreads_and(int predicate);
int __syncthreads_or(int predicate);
void __syncwarp(unsigned mask = 0xffffffffu);

#define SAFETILE_SHUFFLE(name, Lane)                                \
  template <class T>                                                \
  T name##_sync(unsigned mask, T value, Lane lane, int width = 32); \
  template <class T>                                                \
  T name(T value, Lane lane, int width = 32) {                      \
    return name##_sync(0xffffffffu, value, lane, width);            \
  }

SAFETILE_SHUFFLE(__shfl, int)
SAFETILE_SHUFFLE(__shfl_up, unsigned)
SAFETILE_SHUFFLE(__shfl_down, unsigned)
SAFETILE_SHUFFLE(__shfl_xor, int)

unsigned __activemask();
unsigned __ballot_sync(unsigned mask, int predicate);
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline int __uni_sync(unsigned mask, int predicate) {
  return __all_sync(mask, predicate) | __all_sync(mask, !predicate);
}
inline unsigned __ballot(int predicate) { return __ballot_sync(__activemask(), predicate); }
inline int __any(int predicate) { return __any_sync(__activemask(), predicate); }
inline int __all(int predicate) { return __all_sync(__activemask(), predicate); }

template <class T>
unsigned __match_any_sync(unsigned mask, T value);
template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* predicate);

// A butterfly is right for a whole warp only, so with any other mask each member is read in turn.
#define SAFETILE_WARP_REDUCTION(name, T, combined)             \
  inline T name(unsigned mask, T value) {                      \
    if (mask == 0xffffffffu) {                                 \
      for (int offset = 16; offset > 0; offset /= 2) {         \
        T other = __shfl_xor_sync(0xffffffffu, value, offset); \
        value = combined;                                      \
      }                                                        \
    } else {                                                   \
      T own = value;                                           \
      int first = __ffs(mask) - 1;                             \
      value = __shfl_sync(mask, own, first);                   \
      for (int lane = 1; lane < 32; ++lane) {                  \
        if (lane > first && (mask >> lane & 1)) {              \
          T other = __shfl_sync(mask, own, lane);              \
          value = combined;                                    \
        }                                                      \
      }                                                        \
    }                                                          \
    return value;                                              \
  }

SAFETILE_WARP_REDUCTION(__reduce_add_sync, int, value + other)
SAFETILE_WARP_REDUCTION(__reduce_add_sync, unsigned, value + other)
SAFETILE_WARP_REDUCTION(__reduce_min_sync, int, other < value ? other : value)
SAFETILE_WARP_REDUCTION(__reduce_min_sync, unsigned, other < value ? other : value)
SAFETILE_WARP_REDUCTION(__reduce_max_sync, int, other > value ? other : value)
SAFETILE_WARP_REDUCTION(__reduce_max_sync, unsigned, other > value ? other : value)
SAFETILE_WARP_REDUCTION(__reduce_and_sync, unsigned, value& other)
SAFETILE_WARP_REDUCTION(__reduce_or_sync, unsigned, value | other)
SAFETILE_WARP_REDUCTION(__reduce_xor_sync, unsigned, value ^ other)
