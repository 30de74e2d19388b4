// Generated data. Each element follows from its position alone, so a buffer needs no size until it has been used.
// The GPU test program holds a copy of this file.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "translate/verify/numbers.hpp"

namespace safetile::detail::port {

enum class Pattern {
  uniform,   ///< Between `low` and `high`.
  whole,     ///< The same, but whole numbers.
  bits,      ///< Any integer of the type.
  sorted,    ///< Rises from `low` by `high` for each element, on average.
  shuffled,  ///< `low` and the numbers after it, each once, and each near its own position.
};

struct Recipe {
  Pattern pattern = Pattern::uniform;
  double low = 0;
  double high = 0;
};

/// `count` numbers in a row, in each element of a buffer.
struct Column {
  Type type = Type::f32;
  std::int64_t offset = 0;
  std::int64_t count = 1;
  Recipe recipe = {};
  std::uint64_t seed = 0;
};

struct Filling {
  std::int64_t stride = 1;  ///< The bytes of an element.
  std::vector<Column> columns = {};
};

constexpr std::uint64_t scrambled(std::uint64_t x) {
  x = (x + 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
  return x ^ x >> 32;
}

inline std::uint64_t generated(const Column& column, std::int64_t position) {
  const auto [pattern, low, high] = column.recipe;
  const std::uint64_t noise = scrambled(column.seed + scrambled(position));
  const double unit = static_cast<double>(noise >> 11) * 0x1p-53;
  switch (pattern) {
    case Pattern::bits: return noise & low_bits(8 * size_of(column.type));
    case Pattern::sorted:
      return encode(column.type, low + (position == 0 ? 0 : (static_cast<double>(position) + unit) * high));
    case Pattern::shuffled: {
      const auto start = static_cast<std::int64_t>(scrambled(column.seed + position / 64) % 64);
      const std::int64_t place = position / 64 * 64 + (position * 37 + start) % 64;
      return encode(column.type, low + static_cast<double>(place));
    }
    case Pattern::uniform:
      if (is_float(column.type)) return encode(column.type, low + unit * (high - low));
      [[fallthrough]];
    default: return encode(column.type, std::ceil(low) + std::floor(unit * (std::floor(high) - std::ceil(low) + 1)));
  }
}

/// Calls `visit(column, position in the column, byte offset)` for each number that lies whole in [begin, end).
template <class Visit>
void for_each_number(const Filling& filling, std::int64_t begin, std::int64_t end, Visit&& visit) {
  for (const Column& column : filling.columns) {
    const std::int64_t size = size_of(column.type);
    for (std::int64_t element = begin / filling.stride; element * filling.stride < end; ++element) {
      const std::int64_t first = element * filling.stride + column.offset;
      std::int64_t i = first < begin ? (begin - first + size - 1) / size : 0;
      for (; i < column.count && first + (i + 1) * size <= end; ++i) {
        visit(column, element * column.count + i, first + i * size);
      }
    }
  }
}

/// Writes the bytes of a buffer from `begin` on. Padding is left as it is.
inline void fill(const Filling& filling, std::int64_t begin, std::span<std::uint8_t> bytes) {
  std::uint8_t* const first = bytes.data();
  for_each_number(filling, begin, begin + std::ssize(bytes),
                  [&](const Column& column, std::int64_t position, std::int64_t offset) {
    store_bits(first + (offset - begin), size_of(column.type), generated(column, position));
  });
}

}  // namespace safetile::detail::port
