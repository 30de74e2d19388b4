#pragma once

#include <cstdint>

namespace safetile::detail {

/// Calls `visit` with an unsigned integer of `size` bytes, for work that moves elements without reading them.
template <class Visitor>
auto with_word_of(int size, const Visitor& visit) {
  switch (size) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace safetile::detail
