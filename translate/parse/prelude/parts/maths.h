// What CUDA adds to <math.h>.
#pragma once

// Host and device have a declaration each, so that a project may define either for itself.
#define SAFETILE_EXTREMES(A, B, Common)                                        \
  __host__ Common min(A a, B b);                                               \
  __host__ Common max(A a, B b);                                               \
  inline __device__ Common min(A a, B b) { return min(Common(a), Common(b)); } \
  inline __device__ Common max(A a, B b) { return max(Common(a), Common(b)); }
#define SAFETILE_PRIMITIVE_EXTREMES(T) \
  __host__ T min(T a, T b);            \
  __host__ T max(T a, T b);            \
  __device__ T min(T a, T b);          \
  __device__ T max(T a, T b);
#define SAFETILE_INTEGER_EXTREMES(T, Unsigned) \
  SAFETILE_PRIMITIVE_EXTREMES(T)               \
  SAFETILE_PRIMITIVE_EXTREMES(Unsigned)        \
  SAFETILE_EXTREMES(T, Unsigned, Unsigned)     \
  SAFETILE_EXTREMES(Unsigned, T, Unsigned)
#define SAFETILE_FLOAT_EXTREMES(T, suffix)                         \
  __host__ T min(T a, T b);                                        \
  __host__ T max(T a, T b);                                        \
  inline __device__ T min(T a, T b) { return fmin##suffix(a, b); } \
  inline __device__ T max(T a, T b) { return fmax##suffix(a, b); }

SAFETILE_INTEGER_EXTREMES(int, unsigned)
SAFETILE_INTEGER_EXTREMES(long, unsigned long)
SAFETILE_INTEGER_EXTREMES(long long, unsigned long long)
SAFETILE_FLOAT_EXTREMES(float, f)
SAFETILE_FLOAT_EXTREMES(double, )
SAFETILE_EXTREMES(float, double, double)
SAFETILE_EXTREMES(double, float, double)

#pragma clang force_cuda_host_device begin
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

#define SAFETILE_MATHS(T, f)                                                                         \
  T rsqrt##f(T x) noexcept;                                                                          \
  T exp10##f(T x) noexcept;                                                                          \
  T erfinv##f(T x) noexcept;                                                                         \
  T erfcinv##f(T x) noexcept;                                                                        \
  T erfcx##f(T x) noexcept;                                                                          \
  T normcdfinv##f(T x) noexcept;                                                                     \
  T cyl_bessel_i0##f(T x) noexcept;                                                                  \
  T cyl_bessel_i1##f(T x) noexcept;                                                                  \
  inline T rcbrt##f(T x) noexcept { return T(1) / cbrt##f(x); }                                      \
  inline T rhypot##f(T x, T y) noexcept { return T(1) / hypot##f(x, y); }                            \
  inline T norm3d##f(T x, T y, T z) noexcept { return sqrt##f(x * x + y * y + z * z); }              \
  inline T rnorm3d##f(T x, T y, T z) noexcept { return rsqrt##f(x * x + y * y + z * z); }            \
  inline T norm4d##f(T x, T y, T z, T w) noexcept { return sqrt##f(x * x + y * y + z * z + w * w); } \
  inline T normcdf##f(T x) noexcept { return T(0.5) * erfc##f(x * T(-M_SQRT1_2)); }                  \
  inline T sinpi##f(T x) noexcept { return sin##f(T(M_PI) * (x - 2 * rint##f(x / 2))); }             \
  inline T cospi##f(T x) noexcept { return cos##f(T(M_PI) * (x - 2 * rint##f(x / 2))); }             \
  inline void sincos##f(T x, T* sine, T* cosine) noexcept {                                          \
    *sine = sin##f(x);                                                                               \
    *cosine = cos##f(x);                                                                             \
  }                                                                                                  \
  inline void sincospi##f(T x, T* sine, T* cosine) noexcept {                                        \
    *sine = sinpi##f(x);                                                                             \
    *cosine = cospi##f(x);                                                                           \
  }

// The C library declares some of these names too, and this is how.
extern "C" {
SAFETILE_MATHS(float, f)
SAFETILE_MATHS(double, )
float __expf(float x) noexcept;
float __logf(float x) noexcept;
float __log2f(float x) noexcept;
float __powf(float x, float y) noexcept;
float __sinf(float x) noexcept;
float __cosf(float x) noexcept;
float __fdividef(float x, float y) noexcept;
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept {
  *sine = __sinf(x);
  *cosine = __cosf(x);
}
}

inline float rsqrt(float x) { return rsqrtf(x); }
inline float rcbrt(float x) { return rcbrtf(x); }
inline float exp10(float x) { return exp10f(x); }
inline float erfinv(float x) { return erfinvf(x); }
inline float normcdf(float x) { return normcdff(x); }
inline float sinpi(float x) { return sinpif(x); }
inline float cospi(float x) { return cospif(x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

// Only rounding to nearest has a body.
#define SAFETILE_ROUNDED(T, name, parameters, value) \
  inline T name##_rn parameters { return value; }    \
  T name##_rz parameters;                            \
  T name##_ru parameters;                            \
  T name##_rd parameters;

#define SAFETILE_ARITHMETIC(T, prefix)                \
  SAFETILE_ROUNDED(T, prefix##add, (T x, T y), x + y) \
  SAFETILE_ROUNDED(T, prefix##sub, (T x, T y), x - y) \
  SAFETILE_ROUNDED(T, prefix##mul, (T x, T y), x* y)  \
  SAFETILE_ROUNDED(T, prefix##div, (T x, T y), x / y) \
  SAFETILE_ROUNDED(T, prefix##rcp, (T x), T(1) / x)
SAFETILE_ARITHMETIC(float, __f)
SAFETILE_ARITHMETIC(double, __d)
SAFETILE_ROUNDED(float, __fsqrt, (float x), sqrtf(x))
SAFETILE_ROUNDED(double, __dsqrt, (double x), sqrt(x))
SAFETILE_ROUNDED(float, __fmaf, (float x, float y, float z), fmaf(x, y, z))
SAFETILE_ROUNDED(double, __fma, (double x, double y, double z), fma(x, y, z))
SAFETILE_ROUNDED(float, __double2float, (double x), float(x))

#define SAFETILE_CONVERSIONS(Float, f, name, Integer)                              \
  inline Integer __##Float##2##name##_rn(Float x) { return (Integer)rint##f(x); }  \
  inline Integer __##Float##2##name##_rz(Float x) { return (Integer)x; }           \
  inline Integer __##Float##2##name##_ru(Float x) { return (Integer)ceil##f(x); }  \
  inline Integer __##Float##2##name##_rd(Float x) { return (Integer)floor##f(x); } \
  SAFETILE_ROUNDED(Float, __##name##2##Float, (Integer x), Float(x))
SAFETILE_CONVERSIONS(float, f, int, int)
SAFETILE_CONVERSIONS(float, f, uint, unsigned)
SAFETILE_CONVERSIONS(float, f, ll, long long)
SAFETILE_CONVERSIONS(float, f, ull, unsigned long long)
SAFETILE_CONVERSIONS(double, , int, int)
SAFETILE_CONVERSIONS(double, , uint, unsigned)
SAFETILE_CONVERSIONS(double, , ll, long long)
SAFETILE_CONVERSIONS(double, , ull, unsigned long long)
#pragma clang force_cuda_host_device end
