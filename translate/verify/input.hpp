// What a kernel takes, as its own source says, and one choice of values for it.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "translate/verify/data.hpp"

namespace safetile::detail::port {

using Bytes = std::vector<std::uint8_t>;

/// Ends a verification with no result either way.
struct CannotVerify : std::runtime_error {
  explicit CannotVerify(const std::string& reason, std::string what_to_do = {})
      : std::runtime_error(reason), advice(std::move(what_to_do)) {}
  std::string advice;
};

/// A number that is passed by value, or is part of a variable.
struct Number {
  std::string name;
  Type type = Type::i32;
  int argument = -1;  ///< Negative in a variable.
  std::int64_t offset = 0;
  std::vector<double> choices = {};  ///< Of an enumeration.
  bool is_used = true;
};

struct Field {
  std::string name;  ///< Such as ".x", or empty if the element is a number.
  Type type = Type::f32;
  std::int64_t offset = 0;
  std::int64_t count = 1;
  std::vector<double> choices = {};
  int number = -1;  ///< The `Number` that gives its value, if one does.
};

/// What a pointer argument points at, or a `__constant__` or `__device__` variable.
struct Buffer {
  std::string name;
  int argument = -1;  ///< Negative for a variable.
  std::int64_t offset = 0;
  std::int64_t stride = 1;
  std::int64_t variable_bytes = -1;
  std::vector<Field> fields = {};
  bool is_untyped = false;     ///< Of `void` or `char`, and so likely to be cast.
  std::int64_t size_unit = 1;  ///< Its bytes are a multiple of this, which is the size of the port's elements.

  bool is_variable() const { return argument < 0; }
};

struct Signature {
  std::vector<std::int64_t> argument_bytes;
  std::vector<Number> numbers;
  std::vector<Buffer> buffers;
};

struct Input {
  std::vector<double> numbers;
  Dim3 grid{1, 1, 1};
  std::vector<std::vector<Recipe>> recipes;  ///< For each field of each buffer.
  std::vector<bool> is_null;                 ///< For each buffer.
  std::uint64_t seed = 0;
};

constexpr std::int64_t volume(const Dim3& extents) { return extents[0] * extents[1] * extents[2]; }

Filling filling_of(const Signature&, const Input&, std::size_t buffer);

/// The bytes of each argument, with null for every pointer.
std::vector<Bytes> arguments_of(const Signature&, const Input&);

/// Such as "n=1000, bias=null, grid 4".
std::string describe(const Signature&, const Input&);

/// Such as "points[3].x", for the number that holds the byte at `offset`.
std::string element_name(const Buffer&, std::int64_t offset);

}  // namespace safetile::detail::port
