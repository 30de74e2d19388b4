#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/queue.hpp"

namespace safetile::detail {

/// Page-locked memory that a device has finished with, or soon will have. Pinning takes milliseconds, and unpinning
/// waits for the whole device, so blocks are kept. Its calls take the device's mutex.
class PinnedPool {
 public:
  struct Block {
    std::byte* data = nullptr;
    std::int64_t bytes = 0;
    std::vector<Ticket> users{};  ///< Steps that may still touch it.
  };

  explicit PinnedPool(Backend& backend) : backend_(backend) {}

  /// A block of at least `bytes`, whose remaining users are all in `queue`.
  Block take(Queue& queue, std::int64_t bytes);
  void give_back(Block block);

 private:
  std::vector<Block> remove_surplus(std::int64_t most_bytes);

  Backend& backend_;
  std::vector<Block> spare_;  // Oldest first.
};

}  // namespace safetile::detail
