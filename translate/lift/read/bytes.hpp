// C++ objects as lists of scalars at byte offsets. Structs, unions, vector types and pointer casts all reduce to them.
#pragma once

#include "translate/lift/ir/expr.hpp"

namespace safetile::detail::port::lifter {

struct Pointer {
  enum class To { nothing, object, buffer, function };

  To to = To::nothing;
  int id = -1;
  Expr elements = index(0);  ///< Its distance from the start: so many of a buffer's elements, and so many bytes.
  Expr bytes = index(0);
  Expr present = truth(true);  ///< False where it is null.
  const void* function = nullptr;
};

/// A number, or else a pointer.
struct Leaf {
  std::int64_t offset = 0;
  Expr number = nullptr;
  std::optional<Pointer> pointer = {};

  std::int64_t end() const { return offset + (number ? size_of(number->type) : 8); }
};

using Value = std::vector<Leaf>;

struct Field {
  std::int64_t offset = 0;
  Type type = Type::u64;
  std::string suffix = {};    ///< Such as "_x".
  int pointee_alignment = 0;  ///< Not 0 for a pointer.
};

/// The scalars of a C++ type.
struct Layout {
  std::int64_t size = 0;
  std::vector<Field> fields = {};
  bool has_array = false;
  bool is_record = false;

  bool has_pointer() const;
  /// The element type of a tensor that holds such objects.
  Type element() const;
};

Type unsigned_of_size(int bytes);

/// The number of `type` that the bytes of `value` from `offset` on spell. Bytes that it lacks are 0.
Expr number_at(const Value& value, std::int64_t offset, Type type);

/// How many of the `size` bytes from `offset` on `value` has.
std::int64_t bytes_within(const Value& value, std::int64_t offset, std::int64_t size);

/// `old`, which lies at `offset`, with those of its bytes replaced that `value` has.
Expr overwritten(const Expr& old, std::int64_t offset, const Value& value);

Value shifted(Value value, std::int64_t distance);

}  // namespace safetile::detail::port::lifter
