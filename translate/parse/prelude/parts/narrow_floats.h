// What half and bfloat16 have in common. Each operation computes in float and rounds once.
#pragma once

#define SAFETILE_NARROW_BINARY(H, H2, name, name2, function)          \
  inline H name(H a, H b) { return H(function(float(a), float(b))); } \
  inline H2 name2(H2 a, H2 b) { return H2(name(a.x, b.x), name(a.y, b.y)); }

#define SAFETILE_NARROW_UNARY(H, H2, name, name2, function) \
  inline H name(H a) { return H(function(float(a))); }      \
  inline H2 name2(H2 a) { return H2(name(a.x), name(a.y)); }

#define SAFETILE_NARROW_FUNCTION(H, H2, name) SAFETILE_NARROW_UNARY(H, H2, h##name, h2##name, name##f)

#define SAFETILE_NARROW_ARITHMETIC(H, H2, name, op)                                           \
  inline H __h##name(H a, H b) { return H(float(a) op float(b)); }                            \
  inline H __h##name##_rn(H a, H b) { return H(float(a) op float(b)); }                       \
  inline H __h##name##_sat(H a, H b) { return H(__saturatef(float(a) op float(b))); }         \
  inline H2 __h##name##2(H2 a, H2 b) { return H2(__h##name(a.x, b.x), __h##name(a.y, b.y)); } \
  inline H2 __h##name##2_rn(H2 a, H2 b) { return __h##name##2(a, b); }                        \
  inline H2 __h##name##2_sat(H2 a, H2 b) { return H2(__h##name##_sat(a.x, b.x), __h##name##_sat(a.y, b.y)); }

#define SAFETILE_NARROW_TEST(H, H2, name, test)                                                                   \
  inline bool __h##name(H a, H b) { return test; }                                                                \
  inline H2 __h##name##2(H2 a, H2 b) { return H2(H(float(__h##name(a.x, b.x))), H(float(__h##name(a.y, b.y)))); } \
  inline bool __hb##name##2(H2 a, H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

#define SAFETILE_NARROW_INTEGER(H, name, integer, Integer)                           \
  inline H __##integer##2##name##_rn(Integer x) { return H(x); }                     \
  inline Integer __##name##2##integer##_rn(H a) { return (Integer)rintf(float(a)); } \
  inline Integer __##name##2##integer##_rz(H a) { return (Integer) float(a); }       \
  inline Integer __##name##2##integer##_ru(H a) { return (Integer)ceilf(float(a)); } \
  inline Integer __##name##2##integer##_rd(H a) { return (Integer)floorf(float(a)); }

#define SAFETILE_NARROW_SHUFFLE(H, H2, name, Lane)                                                           \
  inline H name(unsigned mask, H a, Lane lane, int width = 32) { return H(name(mask, a.__x, lane, width)); } \
  inline H2 name(unsigned mask, H2 a, Lane lane, int width = 32) {                                           \
    return H2(name(mask, a.x, lane, width), name(mask, a.y, lane, width));                                   \
  }

#define SAFETILE_NARROW_TYPES(H, H2, Storage)                                      \
  struct H##_raw {                                                                 \
    unsigned short x;                                                              \
  };                                                                               \
  struct H {                                                                       \
    Storage __x;                                                                   \
    H() = default;                                                                 \
    explicit constexpr H(Storage value) : __x(value) {}                            \
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>          \
    constexpr H(T value) : __x(Storage(value)) {}                                  \
    constexpr H(H##_raw raw) : __x(__builtin_bit_cast(Storage, raw.x)) {}          \
    template <class = void>                                                        \
    H(const volatile H& other) : __x(other.__x) {}                                 \
    template <class = void>                                                        \
    void operator=(H other) volatile {                                             \
      __x = other.__x;                                                             \
    }                                                                              \
    constexpr operator float() const { return float(__x); }                        \
    operator float() const volatile { return float(__x); }                         \
    operator H##_raw() const { return {__builtin_bit_cast(unsigned short, __x)}; } \
  };                                                                               \
  struct alignas(4) H2 {                                                           \
    H x, y;                                                                        \
    H2() = default;                                                                \
    constexpr H2(H x, H y) : x(x), y(y) {}                                         \
  };

#define SAFETILE_NARROW_CONVERSIONS(H, H2, name)                                                        \
  inline float __##name##2float(H a) { return float(a); }                                               \
  inline H __float2##name(float x) { return H(x); }                                                     \
  inline H __double2##name(double x) { return H(x); }                                                   \
  SAFETILE_ROUNDED(H, __float2##name, (float x), H(x))                                                  \
  inline H2 make_##name##2(H x, H y) { return H2(x, y); }                                               \
  inline H2 __halves2##name##2(H x, H y) { return H2(x, y); }                                           \
  inline H2 __##name##2##name##2(H a) { return H2(a, a); }                                              \
  inline H2 __float2##name##2_rn(float x) { return H2(H(x), H(x)); }                                    \
  inline H2 __floats2##name##2_rn(float x, float y) { return H2(H(x), H(y)); }                          \
  inline H2 __float22##name##2_rn(float2 a) { return H2(H(a.x), H(a.y)); }                              \
  inline float2 __##name##22float2(H2 a) { return {float(a.x), float(a.y)}; }                           \
  inline float __low2float(H2 a) { return float(a.x); }                                                 \
  inline float __high2float(H2 a) { return float(a.y); }                                                \
  inline H __low2##name(H2 a) { return a.x; }                                                           \
  inline H __high2##name(H2 a) { return a.y; }                                                          \
  inline H2 __low2##name##2(H2 a) { return H2(a.x, a.x); }                                              \
  inline H2 __high2##name##2(H2 a) { return H2(a.y, a.y); }                                             \
  inline H2 __lows2##name##2(H2 a, H2 b) { return H2(a.x, b.x); }                                       \
  inline H2 __highs2##name##2(H2 a, H2 b) { return H2(a.y, b.y); }                                      \
  inline H2 __lowhigh2highlow(H2 a) { return H2(a.y, a.x); }                                            \
  inline short __##name##_as_short(H a) { return __builtin_bit_cast(short, a.__x); }                    \
  inline unsigned short __##name##_as_ushort(H a) { return __builtin_bit_cast(unsigned short, a.__x); } \
  inline H __short_as_##name(short x) { return H(__builtin_bit_cast(decltype(H::__x), x)); }            \
  inline H __ushort_as_##name(unsigned short x) { return H(__builtin_bit_cast(decltype(H::__x), x)); }  \
  SAFETILE_NARROW_INTEGER(H, name, short, short)                                                        \
  SAFETILE_NARROW_INTEGER(H, name, ushort, unsigned short)                                              \
  SAFETILE_NARROW_INTEGER(H, name, int, int)                                                            \
  SAFETILE_NARROW_INTEGER(H, name, uint, unsigned)                                                      \
  SAFETILE_NARROW_INTEGER(H, name, ll, long long)                                                       \
  SAFETILE_NARROW_INTEGER(H, name, ull, unsigned long long)

#define SAFETILE_NARROW_INTRINSICS(H, H2)                                                                         \
  SAFETILE_NARROW_ARITHMETIC(H, H2, add, +)                                                                       \
  SAFETILE_NARROW_ARITHMETIC(H, H2, sub, -)                                                                       \
  SAFETILE_NARROW_ARITHMETIC(H, H2, mul, *)                                                                       \
  SAFETILE_NARROW_ARITHMETIC(H, H2, div, /)                                                                       \
  inline H2 __h2div(H2 a, H2 b) { return __hdiv2(a, b); }                                                         \
  inline H __hfma(H a, H b, H c) { return H(fmaf(float(a), float(b), float(c))); }                                \
  inline H __hfma_sat(H a, H b, H c) { return H(__saturatef(fmaf(float(a), float(b), float(c)))); }               \
  inline H __hfma_relu(H a, H b, H c) { return float(__hfma(a, b, c)) < 0.0f ? H(0.0f) : __hfma(a, b, c); }       \
  inline H2 __hfma2(H2 a, H2 b, H2 c) { return H2(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)); }                \
  inline H2 __hfma2_sat(H2 a, H2 b, H2 c) { return H2(__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)); }    \
  inline H2 __hfma2_relu(H2 a, H2 b, H2 c) { return H2(__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)); } \
  SAFETILE_NARROW_BINARY(H, H2, __hmin, __hmin2, fminf)                                                           \
  SAFETILE_NARROW_BINARY(H, H2, __hmax, __hmax2, fmaxf)                                                           \
  SAFETILE_NARROW_UNARY(H, H2, __hneg, __hneg2, -)                                                                \
  SAFETILE_NARROW_UNARY(H, H2, __habs, __habs2, fabsf)                                                            \
  SAFETILE_NARROW_UNARY(H, H2, hrcp, h2rcp, __frcp_rn)                                                            \
  SAFETILE_NARROW_FUNCTION(H, H2, ceil)                                                                           \
  SAFETILE_NARROW_FUNCTION(H, H2, cos)                                                                            \
  SAFETILE_NARROW_FUNCTION(H, H2, exp)                                                                            \
  SAFETILE_NARROW_FUNCTION(H, H2, exp2)                                                                           \
  SAFETILE_NARROW_FUNCTION(H, H2, exp10)                                                                          \
  SAFETILE_NARROW_FUNCTION(H, H2, floor)                                                                          \
  SAFETILE_NARROW_FUNCTION(H, H2, log)                                                                            \
  SAFETILE_NARROW_FUNCTION(H, H2, log2)                                                                           \
  SAFETILE_NARROW_FUNCTION(H, H2, log10)                                                                          \
  SAFETILE_NARROW_FUNCTION(H, H2, rint)                                                                           \
  SAFETILE_NARROW_FUNCTION(H, H2, rsqrt)                                                                          \
  SAFETILE_NARROW_FUNCTION(H, H2, sin)                                                                            \
  SAFETILE_NARROW_FUNCTION(H, H2, sqrt)                                                                           \
  SAFETILE_NARROW_FUNCTION(H, H2, tanh)                                                                           \
  SAFETILE_NARROW_FUNCTION(H, H2, trunc)                                                                          \
  SAFETILE_NARROW_TEST(H, H2, eq, float(a) == float(b))                                                           \
  SAFETILE_NARROW_TEST(H, H2, ne, float(a) < float(b) || float(a) > float(b))                                     \
  SAFETILE_NARROW_TEST(H, H2, lt, float(a) < float(b))                                                            \
  SAFETILE_NARROW_TEST(H, H2, le, float(a) <= float(b))                                                           \
  SAFETILE_NARROW_TEST(H, H2, gt, float(a) > float(b))                                                            \
  SAFETILE_NARROW_TEST(H, H2, ge, float(a) >= float(b))                                                           \
  SAFETILE_NARROW_TEST(H, H2, equ, !__hne(a, b))                                                                  \
  SAFETILE_NARROW_TEST(H, H2, neu, float(a) != float(b))                                                          \
  SAFETILE_NARROW_TEST(H, H2, ltu, !__hge(a, b))                                                                  \
  SAFETILE_NARROW_TEST(H, H2, leu, !__hgt(a, b))                                                                  \
  SAFETILE_NARROW_TEST(H, H2, gtu, !__hle(a, b))                                                                  \
  SAFETILE_NARROW_TEST(H, H2, geu, !__hlt(a, b))                                                                  \
  inline bool __hisnan(H a) { return float(a) != float(a); }                                                      \
  inline int __hisinf(H a) { return (float(a) == INFINITY) - (float(a) == -INFINITY); }                           \
  SAFETILE_NARROW_SHUFFLE(H, H2, __shfl_sync, int)                                                                \
  SAFETILE_NARROW_SHUFFLE(H, H2, __shfl_up_sync, unsigned)                                                        \
  SAFETILE_NARROW_SHUFFLE(H, H2, __shfl_down_sync, unsigned)                                                      \
  SAFETILE_NARROW_SHUFFLE(H, H2, __shfl_xor_sync, int)                                                            \
  inline H atomicAdd(H* address, H value) { return H(atomicAdd(&address->__x, value.__x)); }                      \
  inline H2 atomicAdd(H2* address, H2 value) {                                                                    \
    return H2(atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y));                                  \
  }

#define SAFETILE_NARROW_STEP(H, step, op)                           \
  inline H& operator step(H& a) { return a = H(float(a) op 1.0f); } \
  inline H operator step(H& a, int) {                               \
    H before = a;                                                   \
    step a;                                                         \
    return before;                                                  \
  }

// `two` is empty for one number and 2 for a pair, and `all` is empty or b likewise.
#define SAFETILE_NARROW_OPERATORS(T, two, all)                          \
  inline T operator+(T a, T b) { return __hadd##two(a, b); }            \
  inline T operator-(T a, T b) { return __hsub##two(a, b); }            \
  inline T operator*(T a, T b) { return __hmul##two(a, b); }            \
  inline T operator/(T a, T b) { return __hdiv##two(a, b); }            \
  inline T operator+(T a) { return a; }                                 \
  inline T operator-(T a) { return __hneg##two(a); }                    \
  inline T& operator+=(T& a, T b) { return a = a + b; }                 \
  inline T& operator-=(T& a, T b) { return a = a - b; }                 \
  inline T& operator*=(T& a, T b) { return a = a * b; }                 \
  inline T& operator/=(T& a, T b) { return a = a / b; }                 \
  inline bool operator==(T a, T b) { return __h##all##eq##two(a, b); }  \
  inline bool operator!=(T a, T b) { return __h##all##neu##two(a, b); } \
  inline bool operator<(T a, T b) { return __h##all##lt##two(a, b); }   \
  inline bool operator<=(T a, T b) { return __h##all##le##two(a, b); }  \
  inline bool operator>(T a, T b) { return __h##all##gt##two(a, b); }   \
  inline bool operator>=(T a, T b) { return __h##all##ge##two(a, b); }
