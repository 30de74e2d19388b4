#pragma once

#include <safetile/detail/layout.hpp>

#include "partition/footprint.hpp"

namespace safetile::detail::fusion {

/// Some elements of one of a pipeline's allocations, wherever that lies. Two allocations share no memory.
struct View {
  int storage = -1;
  DType dtype = DType::none;
  Layout layout{};

  Footprint footprint() const;
  bool overlaps(const View& other) const { return storage == other.storage && footprint().overlaps(other.footprint()); }
  bool covers(const View& other) const { return storage == other.storage && footprint().covers(other.footprint()); }
  /// Whether it has each element of `other` once, and no others.
  bool rearranges(const View& other) const;
  /// The offset of its last element.
  std::int64_t last() const;

  friend bool operator==(const View&, const View&) = default;
};

}  // namespace safetile::detail::fusion
