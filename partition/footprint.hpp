#pragma once

#include <safetile/detail/layout.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

#include "partition/bounded_sum.hpp"

namespace safetile::detail {

/// The bytes that a view touches, by device address. Where an answer is not exact it errs towards a conflict.
class Footprint {
 public:
  /// No bytes.
  Footprint() = default;
  /// `first` is the address of element (0, ..., 0); the layout's offset is not added to it.
  Footprint(const std::byte* first, const Layout& layout, int element_size);
  /// Every byte of a range.
  Footprint(const std::byte* first, std::int64_t bytes);

  bool is_empty() const { return begin_ == end_; }
  /// Whether two positions of the view may be the same element.
  bool overlaps_itself() const;
  /// Exact for slices and permutations of one tensor.
  bool overlaps(const Footprint& other) const {
    return begin_ < other.end_ && other.begin_ < end_ && interleaves_with(other);
  }
  /// Whether this surely has every byte of `other`: it is equal to it, or has no gaps.
  bool covers(const Footprint& other) const {
    return begin_ <= other.begin_ && other.end_ <= end_ && (gapless_ || *this == other);
  }
  /// Whether each covers the other.
  bool is_same_as(const Footprint& other) const {
    return begin_ == other.begin_ && end_ == other.end_ && ((gapless_ && other.gapless_) || *this == other);
  }
  /// The number of bytes, if it does not overlap itself.
  std::uint64_t size() const;
  /// Every byte from the first of either to the last of either.
  Footprint range_with(const Footprint& other) const;
  /// Adds to each address, modulo 2^64.
  void move_by(std::uintptr_t distance) {
    if (is_empty()) return;
    begin_ += distance;
    end_ += distance;
  }

  friend bool operator==(const Footprint&, const Footprint&) = default;

 private:
  bool interleaves_with(const Footprint& other) const;

  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
  int element_size_ = 1;
  int rank_ = 0;
  bool repeats_ = false;  // An axis has stride 0.
  bool gapless_ = true;
  std::array<Term, max_rank> axes_{};  // The `rank_` axes that move, in bytes, by ascending stride.
};

}  // namespace safetile::detail
