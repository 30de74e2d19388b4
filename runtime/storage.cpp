#include "runtime/storage.hpp"

#include <algorithm>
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

}  // namespace

Storage::Storage(Queue& queue, std::int64_t bytes, Memory memory) : backend_(queue.backend()) {
  if (bytes == 0) return;
  Ticket ready{&queue, 0};
  if (memory == Memory::pinned) {
    const PinnedPool::Block block = backend_.pinned_pool().take(queue, bytes);
    data_ = block.data;
    pinned_bytes_ = block.bytes;
    for (const Ticket user : block.users) ready.serial = std::max(ready.serial, user.serial);
  } else {
    const std::lock_guard lock(backend_.mutex());
    data_ = queue.allocate(bytes);
    // Host memory is there at once.
    if (!backend_.shares_host_memory()) ready = queue.end();
  }
  history_ = History({data_, bytes});
  history_.record(history_.whole(), Use::overwrite, ready, nullptr);
}

Storage::Storage(Backend& backend, std::byte* data, std::int64_t bytes)
    : backend_(backend), data_(data), borrowed_(true) {
  if (bytes > 0) history_ = History({data, bytes});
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
