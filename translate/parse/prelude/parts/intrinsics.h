// Integer intrinsics, bit casts, and loads and stores with cache hints.
#pragma once

int __popc(unsigned x);
int __popcll(unsigned long long x);
int __clz(int x);
int __clzll(long long x);
int __mulhi(int a, int b);
unsigned __umulhi(unsigned a, unsigned b);
long long __mul64hi(long long a, long long b);
unsigned long long __umul64hi(unsigned long long a, unsigned long long b);
void __trap();
void __brkpt();
void __nanosleep(unsigned nanoseconds);
long long clock64();
size_t __cvta_generic_to_shared(const void* pointer);

inline int __mul24(int a, int b) { return unsigned(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffffu) * (b & 0xffffffu); }
inline int __ffs(int x) { return 32 - __clz(x & (0u - x)); }
inline int __ffsll(long long x) { return 64 - __clzll(x & (0ull - x)); }
inline int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
inline int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
inline unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? unsigned(a) - b : unsigned(b) - a); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }

inline unsigned __brev(unsigned x) {
  x = (x & 0x55555555u) << 1 | (x >> 1 & 0x55555555u);
  x = (x & 0x33333333u) << 2 | (x >> 2 & 0x33333333u);
  x = (x & 0x0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0fu);
  x = (x & 0x00ff00ffu) << 8 | (x >> 8 & 0x00ff00ffu);
  return x << 16 | x >> 16;
}
inline unsigned long long __brevll(unsigned long long x) {
  return (unsigned long long)__brev(unsigned(x)) << 32 | __brev(unsigned(x >> 32));
}

namespace __safetile {
template <class T>
struct Same {
  using type = T;
};
inline unsigned long long joined(unsigned low, unsigned high) { return (unsigned long long)high << 32 | low; }
inline unsigned chosen_byte(unsigned low, unsigned high, unsigned choice) {
  return ((choice & 4) ? high : low) >> (choice & 3) * 8 & 0xffu;
}
}  // namespace __safetile

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  return __safetile::chosen_byte(low, high, choices) | __safetile::chosen_byte(low, high, choices >> 4) << 8 |
         __safetile::chosen_byte(low, high, choices >> 8) << 16 |
         __safetile::chosen_byte(low, high, choices >> 12) << 24;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned(__safetile::joined(low, high) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned(__safetile::joined(low, high) >> (shift & 31));
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

#define SAFETILE_DOT4(T, Byte, Bytes)                                                              \
  inline T __dp4a(T a, T b, T sum) {                                                               \
    return sum + Byte(a) * Byte(b) + Byte(a >> 8) * Byte(b >> 8) + Byte(a >> 16) * Byte(b >> 16) + \
           Byte(a >> 24) * Byte(b >> 24);                                                          \
  }                                                                                                \
  inline T __dp4a(Bytes a, Bytes b, T sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
SAFETILE_DOT4(int, int8_t, char4)
SAFETILE_DOT4(unsigned, uint8_t, uchar4)

// Operations on packed halfwords and bytes, declared so that they are refused by name.
#define SAFETILE_PACKED(name)                    \
  unsigned __v##name##2(unsigned a, unsigned b); \
  unsigned __v##name##4(unsigned a, unsigned b);
#define SAFETILE_PACKED_BY_SIGN(name) SAFETILE_PACKED(name##s) SAFETILE_PACKED(name##u)
SAFETILE_PACKED(add)
SAFETILE_PACKED(addss)
SAFETILE_PACKED(addus)
SAFETILE_PACKED(sub)
SAFETILE_PACKED(subss)
SAFETILE_PACKED(subus)
SAFETILE_PACKED(cmpeq)
SAFETILE_PACKED(cmpne)
SAFETILE_PACKED_BY_SIGN(absdiff)
SAFETILE_PACKED_BY_SIGN(avg)
SAFETILE_PACKED_BY_SIGN(cmpge)
SAFETILE_PACKED_BY_SIGN(cmpgt)
SAFETILE_PACKED_BY_SIGN(cmple)
SAFETILE_PACKED_BY_SIGN(cmplt)
SAFETILE_PACKED_BY_SIGN(max)
SAFETILE_PACKED_BY_SIGN(min)
SAFETILE_PACKED_BY_SIGN(sad)

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2loint(double x) { return int(__double_as_longlong(x)); }
inline int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
inline double __hiloint2double(int high, int low) { return __builtin_bit_cast(double, __safetile::joined(low, high)); }

#define SAFETILE_LOAD(name)  \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
SAFETILE_LOAD(__ldg)
SAFETILE_LOAD(__ldca)
SAFETILE_LOAD(__ldcg)
SAFETILE_LOAD(__ldcs)
SAFETILE_LOAD(__ldcv)
SAFETILE_LOAD(__ldlu)

#define SAFETILE_STORE(name)                                        \
  template <class T>                                                \
  void name(T* address, typename __safetile::Same<T>::type value) { \
    *address = value;                                               \
  }
SAFETILE_STORE(__stcg)
SAFETILE_STORE(__stcs)
SAFETILE_STORE(__stwb)
SAFETILE_STORE(__stwt)
