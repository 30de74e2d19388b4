// Each primitive is compared with a kernel that does without it.
#include <cmath>

#include "tests/port_verify/sources.hpp"
#include "translate/verify/numbers.hpp"

using namespace port_verify;

TEST_CASE("narrow floats are encoded as their formats say") {
  CHECK(encode(Type::f16, 1.0) == 0x3c00);
  CHECK(encode(Type::f16, -65504.0) == 0xfbff);
  CHECK(encode(Type::f16, 65520.0) == 0x7c00);
  CHECK(encode(Type::f16, 0x1p-24) == 1);
  CHECK(encode(Type::f16, 1 + 0x1p-11) == 0x3c00);
  CHECK(encode(Type::f16, 1 + 0x3p-11) == 0x3c02);
  CHECK(encode(Type::bf16, 3.14159) == 0x4049);
  int changed = 0;
  for (const Type type : {Type::f16, Type::bf16}) {
    for (std::uint64_t bits = 0; bits < 0x10000; ++bits) {
      if (!std::isnan(decode(type, bits)) && encode(type, decode(type, bits)) != bits) ++changed;
    }
  }
  CHECK(changed == 0);
}

TEST_CASE("shuffles, votes and barriers give what their definitions say") {
  const Source source(R"(
    __global__ void collective(int* out, const int* in) {
      const int t = threadIdx.x, v = in[t];
      out += 8 * t;
      out[0] = __shfl_sync(~0u, v, 5, 8);
      out[1] = __shfl_up_sync(~0u, v, 3, 16);
      out[2] = __shfl_down_sync(~0u, v, 2);
      out[3] = __shfl_xor_sync(~0u, v, 9);
      out[4] = __ballot_sync(~0u, v & 1);
      out[5] = __syncthreads_count(v & 2);
      out[6] = __popc(v) + 100 * __clz(v);
      if (t % 3 == 0) out[7] = __activemask();
    }
    __global__ void plain(int* out, const int* in) {
      const int t = threadIdx.x;
      out += 8 * t;
      out[0] = in[t / 8 * 8 + 5];
      out[1] = in[t % 16 < 3 ? t : t - 3];
      out[2] = in[t % 32 < 30 ? t + 2 : t];
      out[3] = in[t ^ 9];
      unsigned odd = 0, thirds = 0, count = 0, ones = 0, zeros = 32;
      for (unsigned i = 0; i < 32; ++i) {
        odd |= (in[t / 32 * 32 + i] & 1u) << i;
        thirds |= unsigned((t / 32 * 32 + i) % 3 == 0) << i;
        if (unsigned(in[t]) >> i & 1) ++ones, zeros = 31 - i;
      }
      for (int i = 0; i < 64; ++i) count += in[i] >> 1 & 1;
      out[4] = odd;
      out[5] = count;
      out[6] = ones + 100 * zeros;
      if (t % 3 == 0) out[7] = thirds;
    })");
  check(source.compare("collective", "plain", {64, 1, 1}, briefly()), Outcome::verified);
}

TEST_CASE("a warp runs in lockstep at volatile accesses, and races without them") {
  const Source source(R"(
    template <class Slot> __device__ void fold(int* out, const int* in) {
      __shared__ int memory[64];
      Slot* s = memory;
      const int t = threadIdx.x;
      s[t] = in[blockIdx.x * 32 + t];
      s[t + 32] = 0;
      __syncthreads();
      for (int step = 16; step > 0; step /= 2) s[t] += s[t + step];
      if (t == 0) out[blockIdx.x] = s[0];
    }
    __global__ void lockstep(int* out, const int* in) { fold<volatile int>(out, in); }
    __global__ void careless(int* out, const int* in) { fold<int>(out, in); }
    __global__ void plain(int* out, const int* in) {
      int sum = 0;
      for (int i = 0; i < 32; ++i) sum += in[blockIdx.x * 32 + i];
      if (threadIdx.x == 0) out[blockIdx.x] = sum;
    })");
  check(source.compare("lockstep", "plain", {32, 1, 1}, briefly()), Outcome::verified);
  check(source.compare("careless", "plain", {32, 1, 1}, briefly()), Outcome::races, "memory[");
}

TEST_CASE("structs, variables and casts are emulated, whatever errors the rest of the file has") {
  const Source source(R"(
    #include <cuda_fp16.h>
    void host() { no_such_function(no_such_type{}); }
    struct Particle { float2 place; short kind; double mass; };
    struct Job { Particle* particles; int count; __half scale; };
    __constant__ float2 weights[4096];
    __device__ const int table[3] = {7, 8, 9};
    __device__ Particle moved(Particle p, float by) { p.place.x += by * weights[p.kind & 4095].y; return p; }
    __global__ void whole(Job job) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= job.count) return;
      Particle p = moved(job.particles[i], job.scale);
      switch (i % 3) { case 0: p.kind = table[0]; break; case 2: p.kind = table[2]; }
      job.particles[i] = p;
    }
    template <int Last> __device__ void by_parts(Job job) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i >= job.count) return;
      reinterpret_cast<float*>(job.particles)[6 * i] += weights[job.particles[i].kind & 4095].y * float(job.scale);
      if (i % 3 != 1) job.particles[i].kind = i % 3 == 0 ? 7 : Last;
    }
    __global__ void right(Job job) { by_parts<9>(job); }
    __global__ void wrong(Job job) { by_parts<8>(job); })");
  check(source.compare("whole", "right", {32, 1, 1}, briefly()), Outcome::verified);
  check(source.compare("whole", "wrong", {32, 1, 1}, briefly()), Outcome::wrong,
        "job.particles[2].kind is 8 from the other kernel and 9 from the original");
}

TEST_CASE("simple inline PTX is emulated, and other PTX is named") {
  const Source source(R"source(
    __global__ void assembled(unsigned* out, float2* y, const unsigned* in, const float2* x) {
      unsigned lane, below, field, next, word = in[threadIdx.x];
      float a, b;
      asm("mov.u32 %0, %%laneid;" : "=r"(lane));
      asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
      asm("bfe.u32 %0, %1, 1, %2;" : "=r"(field) : "r"(word), "n"(3));
      asm("shfl.sync.down.b32 %0, %1, 1, 0x1f, 0xffffffff;" : "=r"(next) : "r"(word));
      asm("{ .reg .pred p; .reg .b32 t; setp.gt.s32 p, %0, 2; mad.lo.s32 t, %0, -3, %1; selp.b32 %0, t, 5, p; }"
          : "+r"(word) : "r"(lane));
      asm volatile("ld.global.nc.v2.f32 {%0, %1}, [%2+8];" : "=f"(a), "=f"(b) : "l"(x + threadIdx.x));
      asm("ex2.approx.ftz.f32 %0, %0;\n\tfma.rn.f32 %0, %0, 0f40000000, %1;" : "+f"(a) : "f"(b));
      asm volatile("st.global.cs.v2.f32 [%0], {%1, %2};" ::"l"(y + threadIdx.x), "f"(a), "f"(b) : "memory");
      out[threadIdx.x] = below ^ field << 8 ^ next << 12 ^ word;
    }
    __global__ void plain(unsigned* out, float2* y, const unsigned* in, const float2* x) {
      const unsigned t = threadIdx.x, lane = t % 32, word = in[t];
      y[t] = {2 * exp2f(x[t + 1].x) + x[t + 1].y, x[t + 1].y};
      out[t] = ((1u << lane) - 1) ^ (word >> 1 & 7) << 8 ^ in[lane < 31 ? t + 1 : t] << 12 ^
               (int(word) > 2 ? lane - 3 * word : 5);
    }
    __global__ void carries(int* x) { asm("add.cc.s32 %0, %0, 1;" : "+r"(x[threadIdx.x])); })source");
  check(source.compare("assembled", "plain", {64, 1, 1}, briefly()), Outcome::verified);
  check(source.compare("carries", "carries"), Outcome::unverified, "the emulator lacks the PTX 'add.cc.s32'");
}

TEST_CASE("an original that shows nothing leaves its port unverified, with the reason") {
  const Source source(R"(
    __global__ void idle(float* x, int n) { if (n < 0 && n > 0) x[0] = 1; }
    __global__ void hangs(float* x) { x[threadIdx.x] = 1; for (volatile int i = 0; i < 2; i = 0) {} }
    __global__ void hungry(float* x) { for (long i = threadIdx.x; i < 1 << 20; i += 32) x[i * 64] = 1; }
    __global__ void overruns(float* x) { __shared__ float s[16]; s[threadIdx.x] = 1; x[threadIdx.x] = 1; }
    __global__ void undefined(float* x) { x[threadIdx.x] = sqrtf(-1 - x[threadIdx.x] * x[threadIdx.x]); }
    __global__ void unset(int* x) { __shared__ int s[32]; x[threadIdx.x] = s[threadIdx.x]; }
    __global__ void textured(float* x, cudaTextureObject_t t) { x[threadIdx.x] = tex1Dfetch<float>(t, 0); }
    __global__ void rare(int* x, int key) { assert(key == x[1] * 0 + 77777 * 3 + int(blockDim.x)); x[0] = key; })");
  const auto alone = [&](const char* name, const VerifyOptions& options = briefly()) {
    return source.compare(name, name, {32, 1, 1}, options);
  };
  check(alone("idle"), Outcome::unverified, "the original writes nothing");
  check(alone("hangs"), Outcome::unverified, "does not end");
  check(alone("overruns"), Outcome::unverified, "writes past the end of s at test.cu:5");
  check(alone("undefined"), Outcome::unverified, "only NaNs");
  check(alone("unset"), Outcome::unverified, "never initialised");
  check(alone("textured"), Outcome::unverified, "the emulator lacks tex1Dfetch, at test.cu:8");

  VerifyOptions options = briefly();
  options.memory_limit_mib = 64;
  check(alone("hungry", options), Outcome::unverified, "memory");

  check(alone("rare"), Outcome::unverified, "fails an assertion at test.cu:9");
  options.add_size("key=233363");
  check(alone("rare", options), Outcome::verified, "key=233363");
}

TEST_CASE("an original that races is reported with both accesses") {
  const Source source(R"(
    __global__ void total(float* sum, const float* x, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) *sum += x[i];
    }
    __global__ void mirror(float* x) {
      __shared__ float s[64];
      s[threadIdx.x] = x[threadIdx.x];
      x[threadIdx.x] = s[63 - threadIdx.x];
    }
    __global__ void shift(float* x) {
      const int i = blockIdx.x * 64 + threadIdx.x;
      x[i] = x[i + 64];
    }
    __global__ void flags(int* any, const float* x) {
      if (x[blockIdx.x * 64 + threadIdx.x] > 0) *any = 77;
    })");
  const auto alone = [&](const char* name, const VerifyOptions& options = briefly()) {
    return source.compare(name, name, {64, 1, 1}, options);
  };
  check(alone("total"), Outcome::races, "sum[0]");

  const Verdict mirror = alone("mirror");
  check(mirror, Outcome::races);
  REQUIRE(mirror.race.size() == 2);
  CHECK_THAT(mirror.race[0].what, ContainsSubstring("reads s["));
  CHECK_THAT(mirror.race[1].what, ContainsSubstring("writes s["));
  CHECK(mirror.race[0].place.line == 9);
  CHECK(mirror.race[1].place.line == 8);
  CHECK(mirror.race[1].place.file == "/no such folder/test.cu");

  check(alone("shift"), Outcome::verified, "with more the original races");
  VerifyOptions options = briefly();
  options.add_grid("2");
  check(alone("shift", options), Outcome::races,
        "thread 0 of block 0 reads x[64], and thread 0 of block 1 writes x[64]");
  check(alone("flags"), Outcome::verified);
}
