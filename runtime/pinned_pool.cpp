#include "runtime/pinned_pool.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "runtime/backend.hpp"

namespace safetile::detail {
namespace {

constexpr std::int64_t most_spare_bytes = std::int64_t{256} << 20;

/// Few enough sizes for blocks to be reused, and at most 2 MiB wasted.
std::int64_t block_size_for(std::int64_t bytes) {
  constexpr std::int64_t least = 4096;
  constexpr std::int64_t huge_page = std::int64_t{2} << 20;
  if (bytes > huge_page) return (bytes + huge_page - 1) / huge_page * huge_page;
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max(bytes, least))));
}

bool is_idle(const PinnedPool::Block& block) {
  return std::ranges::all_of(block.users, [](Ticket user) { return user.queue->poll(user.serial); });
}

}  // namespace

PinnedPool::Block PinnedPool::take(Queue& queue, std::int64_t bytes) {
  const std::int64_t size = block_size_for(bytes);
  std::unique_lock lock(backend_.mutex());
  const auto in_order = [&](Ticket user) { return user.queue == &queue || user.queue->has_finished(user.serial); };
  auto found = std::ranges::find_if(
      spare_, [&](const Block& block) { return block.bytes == size && std::ranges::all_of(block.users, in_order); });
  if (found == spare_.end()) {
    // Asking the device costs a call, so only the oldest is asked about.
    found = std::ranges::find(spare_, size, &Block::bytes);
    if (found != spare_.end() && !is_idle(*found)) found = spare_.end();
  }
  if (found != spare_.end()) {
    Block block = std::move(*found);
    spare_.erase(found);
    std::erase_if(block.users, [](Ticket user) { return user.queue->has_finished(user.serial); });
    return block;
  }
  const std::vector<Block> surplus = remove_surplus(most_spare_bytes);
  lock.unlock();
  for (const Block& block : surplus) backend_.free_pinned(block.data);
  return {backend_.allocate_pinned(size), size};
}

void PinnedPool::give_back(Block block) {
  const std::lock_guard lock(backend_.mutex());
  spare_.push_back(std::move(block));
}

std::vector<PinnedPool::Block> PinnedPool::remove_surplus(std::int64_t most_bytes) {
  std::int64_t total = 0;
  for (const Block& block : spare_) total += block.bytes;
  std::vector<Block> surplus;
  for (auto block = spare_.begin(); block != spare_.end() && total > most_bytes;) {
    if (!is_idle(*block)) {
      ++block;
      continue;
    }
    total -= block->bytes;
    surplus.push_back(std::move(*block));
    block = spare_.erase(block);
  }
  return surplus;
}

}  // namespace safetile::detail
