// A matrix on a device, inside a larger buffer. The bytes around it are NaN, so that a stray read spoils the result,
// and are compared afterwards, so that a stray write shows.
#pragma once

#include <safetile/partition.hpp>
#include <safetile/tensor.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tests/support/matrix.hpp"

namespace safetile::test {

enum class Layout {
  aligned,     ///< Each row starts on 16 bytes, and has a gap after it.
  transposed,  ///< The same, by columns.
  dense,       ///< Row-major with no gaps, so rows start wherever the last one ended.
  unaligned,   ///< One element off 16 bytes, with an odd row stride.
  strided,     ///< Every second element of each row.
};

/// An element may be off by `absolute`, plus `relative` times what is expected.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// The untyped part of Placed: where the elements lie in the buffer.
struct Placement {
  Placement(detail::DType element, std::int64_t row_count, std::int64_t column_count, Layout layout);

  /// The whole buffer; with no `values` the elements are like the bytes around them.
  std::vector<std::byte> image(const Matrix* values) const;
  std::string difference(std::span<const std::byte> buffer, const Matrix& expected, Tolerance tolerance) const;
  std::int64_t position(std::int64_t row, std::int64_t column) const;

  detail::DType dtype;
  std::int64_t rows;
  std::int64_t columns;
  bool by_columns;
  std::int64_t lines;   ///< Rows, or columns if `by_columns`.
  std::int64_t length;  ///< Of a line.
  std::int64_t step;
  std::int64_t pitch;
  std::int64_t start;
};

template <class T>
class Placed {
 public:
  /// An input.
  Placed(const Device& device, const Matrix& values, Layout layout = Layout::aligned)
      : place_(detail::dtype_of<T>, values.rows, values.columns, layout), buffer_(upload(device, &values)) {}
  /// An output.
  Placed(const Device& device, std::int64_t rows, std::int64_t columns, Layout layout = Layout::aligned)
      : place_(detail::dtype_of<T>, rows, columns, layout), buffer_(upload(device, nullptr)) {}

  View<T, 2> view() {
    View<T, 2> lines = buffer_.slice(0, place_.start, place_.start + place_.lines * place_.pitch)
                           .reshape({place_.lines, place_.pitch})
                           .slice(1, 0, place_.length * place_.step, place_.step);
    return place_.by_columns ? lines.transpose() : lines;
  }
  /// A matrix of one row, with one axis.
  View<T, 1> row() { return view().reshape({place_.columns}); }

  /// Empty if the elements are as expected, once that is rounded to T, and nothing around them has changed.
  std::string difference(const Matrix& expected, Tolerance tolerance = {}) const {
    const std::vector<T> buffer = buffer_.to_host();
    return place_.difference(std::as_bytes(std::span(buffer)), expected, tolerance);
  }

 private:
  Tensor<T, 1> upload(const Device& device, const Matrix* values) const {
    const std::vector<std::byte> bytes = place_.image(values);
    return from_host(device, std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)));
  }

  Placement place_;
  Tensor<T, 1> buffer_;
};

}  // namespace safetile::test
