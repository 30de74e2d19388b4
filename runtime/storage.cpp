#include "runtime/storage.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <exception>
#include <utility>
#include <vector>

#include "runtime/keeper.hpp"
#include "runtime/workers.hpp"

namespace safetile::detail {
namespace {

using Users = boost::container::small_vector<Ticket, 4>;

/// In the half of the address space that no allocation reaches.
const std::byte* next_nominal_address(std::int64_t bytes) {
  static constinit std::atomic<std::uintptr_t> taken{0};
  const std::uintptr_t offset = taken.fetch_add(static_cast<std::uintptr_t>(bytes), std::memory_order_relaxed);
  return std::bit_cast<const std::byte*>(std::uintptr_t{1} << 63 | offset % max_extent);
}

/// Memory is neither made nor freed on another library's stream, which may be capturing, or gone.
Queue& own(Queue& queue) { return queue.is_own() ? queue : queue.backend().allocation_queue(); }

void leak(std::shared_ptr<const void> owner) {
  static std::mutex mutex;
  static auto* const owners = new std::vector<std::shared_ptr<const void>>;
  const std::lock_guard lock(mutex);
  owners->push_back(std::move(owner));
}

}  // namespace

/// What is left of a Storage while its memory is given up.
struct Storage::Remains {
  Backend& backend;
  std::byte* data;
  Footprint whole;
  History history;
  SharedMemory::Share* share;
  std::int64_t pinned_bytes;
  bool is_ours_to_free;
  std::shared_ptr<const void> owner;

  void dispose() noexcept {
    try {
      std::unique_lock lock(backend.mutex());
      Users users = leave();
      if (owner) {
        // A poll also marks the point, so that no later wait needs the stream.
        const auto has_ended = [](Ticket use) { return use.queue->poll(use.serial); };
        users.erase(std::remove_if(users.begin(), users.end(), has_ended), users.end());
        lock.unlock();
        for (const Ticket use : users) keep_until(use, owner);
      } else if (is_ours_to_free && pinned_bytes > 0) {
        lock.unlock();
        backend.pinned_pool().give_back({data, pinned_bytes, {users.begin(), users.end()}});
      } else if (is_ours_to_free) {
        // A queue that has to wait for the memory anyway holds up nothing else by freeing it.
        Queue& last_user = users.empty() ? backend.allocation_queue() : own(*users.back().queue);
        for (const Ticket use : users) last_user.order_after(use);
        last_user.release(data);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost or closed device has no memory to return.
    }
  }

  Users leave() {
    Users users;
    if (owner || is_ours_to_free) {
      (share != nullptr ? share->history() : history).for_each_conflict(whole, Use::overwrite, [&](Ticket use) {
        users.push_back(use);
      });
    }
    if (share != nullptr) backend.shared_memory().leave(*share);
    return users;
  }
};

Storage::Storage(Queue& queue, std::int64_t bytes, Memory memory) : backend_(queue.backend()), bytes_(bytes) {
  if (bytes == 0) return;
  if (memory == Memory::device) {
    const std::lock_guard lock(backend_.mutex());
    allocate(own(queue));
    return;
  }
  const PinnedPool::Block block = backend_.pinned_pool().take(own(queue), bytes);
  data_ = block.data;
  pinned_bytes_ = block.bytes;
  whole_ = {data_, bytes};
  Ticket ready{&own(queue), 0};
  for (const Ticket user : block.users) ready.serial = std::max(ready.serial, user.serial);
  history_.record(whole_, Use::overwrite, ready, nullptr);
}

Storage::Storage(Backend& backend, std::int64_t bytes)
    : backend_(backend),
      lack_(bytes > 0 ? Lack::memory : Lack::nothing),
      zeros_owed_(bytes),
      bytes_(bytes),
      nominal_data_(next_nominal_address(bytes)) {
  backend.check_usable();
}

Storage::Storage(Backend& backend, std::byte* data, std::int64_t bytes)
    : backend_(backend), data_(data), borrowed_(true), bytes_(bytes), whole_(data, bytes) {}

void Storage::allocate(Queue& queue) {
  data_ = queue.allocate(bytes_);
  whole_ = {data_, bytes_};
  // Host memory is there at once.
  const Ticket ready = backend_.shares_host_memory() ? Ticket{&queue, 0} : queue.end();
  history_.record(whole_, Use::overwrite, ready, nullptr);
}

void Storage::take_place() {
  Queue& queue = backend_.allocation_queue();
  const std::lock_guard lock(backend_.mutex());
  if (lack_ == Lack::memory) allocate(queue);
  if (lack_ == Lack::share) join_shared_memory();
  lack_.store(Lack::nothing, std::memory_order_release);
}

void Storage::share() {
  if (bytes_ == 0) return;
  placed();
  const std::lock_guard lock(backend_.mutex());
  if (share_.load(std::memory_order_relaxed) == nullptr) join_shared_memory();
}

void Storage::join_shared_memory() {
  SharedMemory::Share& joined = backend_.shared_memory().join(data_, bytes_);
  joined.history().absorb(history_);
  share_.store(&joined, std::memory_order_relaxed);
}

void Storage::fuse_away() {
  const std::lock_guard lock(backend_.mutex());
  zeros_owed_ = bytes_;
  is_fused_away_ = true;
}

Storage::~Storage() {
  if (owner_ && (is_captured_ || backend_.is_inherited())) leak(std::move(owner_));
  const bool is_ours_to_free = data_ != nullptr && !borrowed_ && !is_captured_;
  SharedMemory::Share* const share = share_.load(std::memory_order_relaxed);
  if (backend_.is_inherited() || (!is_ours_to_free && share == nullptr && !owner_)) return;
  Remains remains{backend_, data_,         whole_,          std::move(history_),
                  share,    pinned_bytes_, is_ours_to_free, std::move(owner_)};
  if (HostStageScope::is_open()) {
    run_in_background([later = std::move(remains)]() mutable { later.dispose(); });
  } else {
    remains.dispose();
  }
}

}  // namespace safetile::detail
