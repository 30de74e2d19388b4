#include "translate/lift/read/bytes.hpp"

#include <algorithm>

namespace safetile::detail::port::lifter {

bool Layout::has_pointer() const {
  return std::ranges::any_of(fields, [](const Field& field) { return field.pointee_alignment != 0; });
}

Type Layout::element() const {
  if (fields.empty()) return Type::u8;
  const auto [least, most] = std::ranges::minmax_element(fields, {}, [](const Field& f) { return size_of(f.type); });
  return size_of(least->type) == size_of(most->type) && least->type == most->type ? least->type
         : is_integer(least->type) || size_of(least->type) == size_of(most->type)
             ? (least->type == Type::boolean ? Type::u8 : least->type)
             : unsigned_of_size(size_of(least->type));
}

Type unsigned_of_size(int bytes) {
  return bytes == 1 ? Type::u8 : bytes == 2 ? Type::u16 : bytes == 4 ? Type::u32 : Type::u64;
}

Expr number_at(const Value& value, std::int64_t offset, Type type) {
  const std::int64_t end = offset + size_of(type);
  Expr joined = number(unsigned_of_size(size_of(type)), 0);
  for (const Leaf& leaf : value) {
    if (!leaf.number || leaf.end() <= offset || leaf.offset >= end) continue;
    if (leaf.offset == offset && leaf.end() == end) return bitcast(type, leaf.number);
    Expr bits = bitcast(unsigned_of_size(size_of(leaf.number->type)), leaf.number);
    if (leaf.offset < offset) bits = make(Op::shr, {bits, number(bits->type, 8 * (offset - leaf.offset))});
    bits = cast(joined->type, bits);
    if (leaf.offset > offset) bits = make(Op::shl, {bits, number(bits->type, 8 * (leaf.offset - offset))});
    joined = make(Op::bit_or, {joined, bits});
  }
  return bitcast(type, joined);
}

std::int64_t bytes_within(const Value& value, std::int64_t offset, std::int64_t size) {
  std::int64_t count = 0;
  for (const Leaf& leaf : value)
    count += std::max<std::int64_t>(0, std::min(leaf.end(), offset + size) - std::max(leaf.offset, offset));
  return count;
}

Expr overwritten(const Expr& old, std::int64_t offset, const Value& value) {
  Value merged = value;
  for (int byte = 0; byte < size_of(old->type); ++byte) {
    if (bytes_within(value, offset + byte, 1) == 0)
      merged.push_back({offset + byte, number_at({{0, old}}, byte, Type::u8)});
  }
  return number_at(merged, offset, old->type);
}

Value shifted(Value value, std::int64_t distance) {
  for (Leaf& leaf : value) leaf.offset += distance;
  return value;
}

}  // namespace safetile::detail::port::lifter
