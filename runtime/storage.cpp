#include "runtime/storage.hpp"

#include <algorithm>
#include <bit>
#include <exception>
#include <utility>

#include "runtime/workers.hpp"

namespace safetile::detail {
namespace {

void release(Backend& backend, const History& history, std::byte* data, std::int64_t pinned_bytes) noexcept {
  try {
    const auto for_each_user = [&](const auto& visit) {
      history.for_each_conflict(history.whole(), Use::overwrite, visit);
    };
    std::unique_lock lock(backend.mutex());
    if (pinned_bytes > 0) {
      PinnedPool::Block block{data, pinned_bytes};
      for_each_user([&](Ticket use) { block.users.push_back(use); });
      lock.unlock();
      return backend.pinned_pool().give_back(std::move(block));
    }
    // A queue that has to wait for the memory anyway holds up nothing else by freeing it.
    Queue* last_user = &backend.allocation_queue();
    for_each_user([&](Ticket use) { last_user = use.queue; });
    for_each_user([&](Ticket use) { last_user->order_after(use); });
    last_user->release(data);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost or closed device has no memory to return.
  }
}

/// In the half of the address space that no allocation reaches.
const std::byte* next_nominal_address(std::int64_t bytes) {
  static constinit std::atomic<std::uintptr_t> taken{0};
  const std::uintptr_t offset = taken.fetch_add(static_cast<std::uintptr_t>(bytes), std::memory_order_relaxed);
  return std::bit_cast<const std::byte*>(std::uintptr_t{1} << 63 | offset % max_extent);
}

}  // namespace

Storage::Storage(Queue& queue, std::int64_t bytes, Memory memory) : backend_(queue.backend()), bytes_(bytes) {
  if (bytes == 0) return;
  if (memory == Memory::device) {
    const std::lock_guard lock(backend_.mutex());
    allocate(queue);
    return;
  }
  const PinnedPool::Block block = backend_.pinned_pool().take(queue, bytes);
  data_ = block.data;
  pinned_bytes_ = block.bytes;
  Ticket ready{&queue, 0};
  for (const Ticket user : block.users) ready.serial = std::max(ready.serial, user.serial);
  history_ = History({data_, bytes});
  history_.record(history_.whole(), Use::overwrite, ready, nullptr);
}

Storage::Storage(Backend& backend, std::int64_t bytes)
    : backend_(backend),
      lacks_memory_(bytes > 0),
      zeros_owed_(bytes),
      bytes_(bytes),
      nominal_data_(next_nominal_address(bytes)) {
  backend.check_usable();
}

Storage::Storage(Backend& backend, std::byte* data, std::int64_t bytes)
    : backend_(backend), data_(data), borrowed_(true), bytes_(bytes) {
  if (bytes > 0) history_ = History({data, bytes});
}

void Storage::allocate(Queue& queue) {
  data_ = queue.allocate(bytes_);
  // Host memory is there at once.
  const Ticket ready = backend_.shares_host_memory() ? Ticket{&queue, 0} : queue.end();
  history_ = History({data_, bytes_});
  history_.record(history_.whole(), Use::overwrite, ready, nullptr);
}

void Storage::take_memory() {
  Queue& queue = backend_.allocation_queue();
  const std::lock_guard lock(backend_.mutex());
  if (!lacks_memory()) return;
  allocate(queue);
  lacks_memory_.store(false, std::memory_order_release);
}

void Storage::fuse_away() {
  const std::lock_guard lock(backend_.mutex());
  zeros_owed_ = bytes_;
  is_fused_away_ = true;
}

Storage::~Storage() {
  if (data_ == nullptr || borrowed_ || backend_.is_inherited()) return;
  if (!HostStageScope::is_open()) {
    release(backend_, history_, data_, pinned_bytes_);
    return;
  }
  run_in_background([&backend = backend_, history = std::move(history_), data = data_, bytes = pinned_bytes_] {
    release(backend, history, data, bytes);
  });
}

}  // namespace safetile::detail
