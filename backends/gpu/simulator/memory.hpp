// Shared and global memory, with their bounds and their histories of accesses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "backends/gpu/simulator/ordering.hpp"
#include "ir/arguments.hpp"

namespace safetile::detail::gpu::simulator {

/// What uninitialised bytes hold: a NaN in every float type.
inline constexpr std::byte poison{0xFF};

class SharedMemory {
 public:
  /// The address of the first byte. As on the chip it is not 0, so that an offset is never taken for an address.
  static constexpr std::uint32_t base = 1024;

  void reset(int bytes);
  /// Checks and records an access to `size` bytes of one line, and returns them.
  std::byte* access(const Ordering& ordering, Accessor accessor, std::uint32_t address, int size);
  /// Checks such an access, and returns the line's history without adding to it.
  const History& inspect(const Ordering& ordering, Accessor accessor, std::uint32_t address, int size) const;

 private:
  std::vector<std::byte> bytes_;
  std::vector<History> histories_;
};

/// The elements of a launch's arguments, and nothing between them.
class GlobalMemory {
 public:
  GlobalMemory(const std::vector<Parameter>& signature, const ir::Invocation& invocation);

  /// Checks and records an access to `size` bytes of one line, and returns them.
  std::byte* access(const Ordering& ordering, Accessor accessor, std::uint64_t address, int size);

 private:
  static constexpr int page_bytes = 4096;

  struct Line {
    History history;
    std::uint16_t readable = 0;
    std::uint16_t writable = 0;
  };
  using Page = std::array<Line, page_bytes / line_bytes>;

  struct Axis {
    std::int64_t extent;
    std::int64_t stride;  ///< In bytes, and positive.
    std::int64_t reach;   ///< The bytes spanned by one step's worth of the axes after this one.
  };

  /// An argument, as runs of adjacent bytes.
  struct Region {
    int argument = 0;
    bool writable = false;
    std::int64_t start = 0;
    std::int64_t span = 0;
    std::int64_t run = 0;
    std::vector<Axis> axes;  ///< The largest stride first.
  };

  static Region make_region(int index, const Parameter& parameter, const ir::Argument& argument);
  static void mark(Page& page, const Region& region, std::size_t axis, std::int64_t start);
  Line& line_at(std::uint64_t address);
  std::string describe_address(std::uint64_t address) const;

  std::vector<Region> regions_;
  std::unordered_map<std::uint64_t, Page> pages_;
  std::uint64_t last_page_number_ = 0;
  Page* last_page_ = nullptr;
};

}  // namespace safetile::detail::gpu::simulator
