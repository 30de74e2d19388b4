// Memory that several storages may name: what is borrowed or imported, and tensors that have been exported.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "runtime/history.hpp"

namespace safetile::detail {

/// Gives storages whose bytes overlap one history, so that the queue orders work across them. A history outlasts its
/// storages until its work has ended, as the same memory may be imported again. Guarded by the device's mutex.
class SharedMemory {
  struct Region;

 public:
  /// One storage's place here.
  class Share {
   public:
    History& history() const { return region_->history; }

   private:
    friend SharedMemory;

    Footprint bytes_;
    Region* region_ = nullptr;
  };

  /// The range is not empty. The result lasts until `leave`.
  Share& join(const std::byte* data, std::int64_t bytes);
  void leave(const Share& share);

 private:
  struct Region {
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    History history;
    std::vector<std::unique_ptr<Share>> shares;

    bool is_unused() const { return shares.empty() && history.has_ended(); }
  };

  Region& region_around(std::uintptr_t begin, std::uintptr_t end);
  void forget_unused();

  std::map<std::uintptr_t, Region> regions_;  // By their ends. No two overlap.
  std::size_t regions_kept_ = 0;              // By the last forget_unused.
};

}  // namespace safetile::detail
