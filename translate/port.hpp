// What the stages of safetile-port hand to each other. None of it depends on Clang.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace safetile::detail::port {

enum class Type { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };

constexpr bool is_float(Type type) { return type >= Type::f16; }
constexpr bool is_signed(Type type) { return type >= Type::i8 && type <= Type::i64; }
constexpr bool is_unsigned(Type type) { return type >= Type::u8 && type <= Type::u64; }
constexpr bool is_integer(Type type) { return is_signed(type) || is_unsigned(type); }

constexpr int size_of(Type type) {
  constexpr std::array sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<int>(type)];
}

/// As a port spells it.
constexpr const char* name_of(Type type) {
  constexpr std::array names{"bool",         "std::int8_t",   "std::int16_t", "int",           "std::int64_t",
                             "std::uint8_t", "std::uint16_t", "unsigned",     "std::uint64_t", "st::f16",
                             "st::bf16",     "float",         "double"};
  return names[static_cast<int>(type)];
}

/// x, y and z.
using Dim3 = std::array<std::int64_t, 3>;

struct Place {
  std::string file;
  int line = 0;
  int column = 0;
};

/// One side of a race.
struct RacingAccess {
  Place place;
  std::string what;  ///< Such as "thread 0 of block 1 writes a[256]".
};

/// Why a kernel was not ported. The lifter throws it.
struct Refusal {
  Place place;
  std::string construct;  ///< Such as "texture fetch tex2D", or "data race".
  std::string advice;
  std::vector<RacingAccess> race = {};  ///< Both accesses, or none.
};

/// A parameter of a port's host function: a number, or an `st::View` of rank 1, which is of const unless `written`.
struct HostParameter {
  std::string name;
  Type type = Type::f32;
  bool is_tensor = false;
  bool written = false;
  /// The original's parameter that this stands for, and its offset in bytes there, since structs are split.
  int argument = -1;
  std::int64_t offset = 0;
  /// In place of an argument: the qualified name of a `__constant__` or `__device__` variable, and its size in bytes.
  std::string variable = {};
  std::int64_t variable_bytes = 0;
};

/// A tensor that the port takes as an `Atomic`.
struct AtomicUse {
  std::string tensor;
  bool in_original = false;  ///< The original used atomics on it too.
  Place place;
  std::string why;
};

/// A ported kernel. `ported::name(parameters..., st::Grid{x, y, z})` gives the `st::Op<>` that does what
/// `kernel<<<{x, y, z}, block, shared_bytes>>>(...)` did. An empty tensor stands for a null pointer.
struct Port {
  std::string name;
  std::string code;  ///< The kernel and its host function, unformatted, for `header_of`.
  std::vector<HostParameter> parameters;
  Dim3 block{1, 1, 1};
  std::int64_t shared_bytes = 0;  ///< Of `extern __shared__`.
  std::vector<AtomicUse> atomics;
  std::vector<std::string> notes;  ///< What a user should know, such as a product in tf32.
  bool uses_tensor_cores = false;
};

struct LiftOptions {
  std::string name;  ///< Of the host function.
  Dim3 block{1, 1, 1};
  std::optional<std::int64_t> shared_bytes;
  bool tensor_cores = false;  ///< A float product may be rounded to tf32.
};

}  // namespace safetile::detail::port
