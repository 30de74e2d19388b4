#include "tests/support/placed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ir/scalar.hpp"

namespace safetile::test {
namespace {

using detail::Bits;
using detail::DType;
namespace ir = detail::ir;

constexpr int vector_bytes = 16;
constexpr int margin_bytes = 4096;

// A NaN that no arithmetic gives, where the type has several.
Bits guard_bits(DType dtype) { return ~Bits{0} ^ (dtype == DType::f8e4m3 || dtype == DType::f8e5m2 ? 0 : 0x2A); }

Bits encode(DType dtype, double value) {
  return ir::evaluate(detail::Opcode::cast, dtype, DType::f64, detail::bits_of(value));
}

double decode(DType dtype, Bits bits) {
  return detail::decode_float(DType::f64, ir::evaluate(detail::Opcode::cast, DType::f64, dtype, bits));
}

bool is_close(double actual, double expected, Tolerance tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

}  // namespace

Placement::Placement(DType element, std::int64_t row_count, std::int64_t column_count, Layout layout)
    : dtype(element),
      rows(row_count),
      columns(column_count),
      by_columns(layout == Layout::transposed),
      lines(by_columns ? columns : rows),
      length(by_columns ? rows : columns),
      step(layout == Layout::strided ? 2 : 1),
      pitch(length * step),
      start(margin_bytes / size_of(dtype)) {
  const int per_vector = vector_bytes / size_of(dtype);
  if (layout != Layout::dense) pitch = (pitch / per_vector + 2) * per_vector;
  if (layout == Layout::unaligned) {
    ++pitch;
    ++start;
  }
}

std::int64_t Placement::position(std::int64_t row, std::int64_t column) const {
  return start + (by_columns ? column * pitch + row * step : row * pitch + column * step);
}

std::vector<std::byte> Placement::image(const Matrix* values) const {
  const int size = size_of(dtype);
  std::vector<std::byte> bytes((2 * start + (lines + 2) * pitch) * size);
  for (std::size_t at = 0; at < bytes.size(); at += size) ir::write_element(dtype, &bytes[at], guard_bits(dtype));
  for (std::int64_t row = 0; values != nullptr && row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      ir::write_element(dtype, &bytes[position(row, column) * size], encode(dtype, (*values)(row, column)));
    }
  }
  return bytes;
}

std::string Placement::difference(std::span<const std::byte> buffer, const Matrix& expected,
                                  Tolerance tolerance) const {
  if (expected.rows != rows || expected.columns != columns) return "the expected matrix has another shape";
  const int size = size_of(dtype);
  std::vector<std::byte> allowed = image(nullptr);
  std::string first;
  std::int64_t wrong = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      const std::int64_t at = position(row, column) * size;
      const bool untouched = size > 1 && is_float(dtype) && std::memcmp(&allowed[at], &buffer[at], size) == 0;
      std::memcpy(&allowed[at], &buffer[at], size);
      const double actual = decode(dtype, ir::read_element(dtype, &buffer[at]));
      const double wanted = decode(dtype, encode(dtype, expected(row, column)));
      if (is_close(actual, wanted, tolerance) || wrong++ > 0) continue;
      first =
          fmt::format("({}, {}) is {}{}, not {}", row, column, actual, untouched ? " (the guard value)" : "", wanted);
    }
  }
  if (const auto stray = std::ranges::mismatch(allowed, buffer).in1; stray != allowed.end()) {
    return fmt::format("a write outside the output, {} elements from its start, with lines {} apart",
                       (stray - allowed.begin()) / size - start, pitch);
  }
  return wrong == 0 ? "" : fmt::format("{} of {} elements are wrong; {}", wrong, rows * columns, first);
}

}  // namespace safetile::test
