#include "runtime/storage.hpp"

#include <exception>

namespace safetile::detail {

Storage::Storage(Queue& queue, std::int64_t bytes) : backend_(queue.backend()) {
  if (bytes == 0) return;
  const std::lock_guard lock(backend_.mutex());
  data_ = queue.allocate(bytes);
  history_ = History({data_, bytes});
  history_.record(history_.whole(), Use::overwrite, queue.end(), nullptr);
}

Storage::Storage(Backend& backend, std::byte* data, std::int64_t bytes)
    : backend_(backend), data_(data), borrowed_(true) {
  if (bytes > 0) history_ = History({data, bytes});
}

Storage::~Storage() {
  if (data_ == nullptr || borrowed_) return;
  try {
    const std::lock_guard lock(backend_.mutex());
    // A queue that has to wait for the memory anyway holds up nothing else by freeing it.
    Queue* last_user = &backend_.allocation_queue();
    history_.for_each_conflict(history_.whole(), Use::overwrite, [&](Ticket use) { last_user = use.queue; });
    history_.for_each_conflict(history_.whole(), Use::overwrite, [&](Ticket use) { last_user->order_after(use); });
    last_user->release(data_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost or closed device has no memory to return.
  }
}

}  // namespace safetile::detail
