// How a tile lies in shared memory: each coordinate bit adds a stride and, to spread the banks, flips address bits.
#pragma once

#include <map>

#include "backends/gpu/layout/layout.hpp"

namespace safetile::detail::gpu {

/// The bytes that 32 banks cover once.
inline constexpr int bank_row_bytes = 128;
/// The rows after which a matrix operand's swizzle repeats.
inline constexpr int swizzle_rows = 8;

class SharedLayout {
 public:
  struct Bit {
    int stride = 0;
    int flip = 0;
    friend bool operator==(const Bit&, const Bit&) = default;
  };

  static SharedLayout row_major(const Shape& shape, int element_bytes);
  /// The layout that the copy engine writes and matrix instructions read: strips of up to 128 bytes along
  /// `inner_axis`, whose 16-byte pieces are swizzled by row. The other axes count the rows, in row-major order; if
  /// several of them are long, their extents are powers of two.
  static SharedLayout swizzled(const Shape& shape, int inner_axis, int element_bytes);
  /// The same strips with no swizzle, up to `span` bytes wide. Rows are added until each is a multiple of `period`.
  static SharedLayout strips(const Shape& shape, int inner_axis, int element_bytes, int span, int period);
  /// A layout that `writer` fills and `reader` drains in wide accesses with few bank conflicts. To stay near
  /// `budget` bytes it leaves out register bits that both have, and then holds one round of the tile at a time.
  static SharedLayout between(const Layout& writer, const Layout& reader, int element_bytes, int budget);

  int bytes() const { return bytes_; }
  int element_bytes() const { return element_bytes_; }
  int alignment() const { return span_ > 0 ? span_ * swizzle_rows : bank_row_bytes; }
  /// For `swizzled`: the bytes of a strip, and the axis along it.
  int span() const { return span_; }
  int inner_axis() const { return find_stride(element_bytes_).axis; }

  Bit bit(Basis basis) const;
  /// The coordinate bit that has this stride, or a copy if there is none.
  Basis find_stride(int stride) const;
  Bases bits_by_stride() const;
  /// The widest aligned piece, up to 16 bytes, that no stride or flip breaks up.
  int contiguous_bytes() const;
  /// The register bits of `layout` that one vector access covers, in the order of its registers.
  Bases vector_group(const Layout& layout) const;
  /// A power of two that all flips stay below, and at least a row of banks; 1 if there are none.
  int swizzle_bytes() const;
  Bit at(const Point& point) const;
  /// The element that the swizzle moves to where `point` would lie without it.
  Point occupant_of(const Point& point) const;
  /// The coordinate bits of `point` that have no place here; points of one round share them.
  Point round_of(const Point& point) const;

  SharedLayout unswizzled() const;
  void set_flip(Basis basis, int flip) { bits_.at(basis).flip = flip; }
  /// For `swizzled`, where no copy engine or wgmma fixes the flips: the same places, flipped so that pieces of
  /// `piece_bytes` in the rows that these bits select lie in different banks.
  SharedLayout spreading(const Bases& rows, int piece_bytes) const;
  SharedLayout permuted(const std::vector<int>& axes) const;
  SharedLayout reshaped(const Shape& from, const Shape& to) const;

 private:
  std::map<Basis, Bit> bits_;
  int element_bytes_ = 0;
  int bytes_ = 0;
  int span_ = 0;
};

}  // namespace safetile::detail::gpu
