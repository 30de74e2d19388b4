#include "runtime/backend.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>
#include <safetile/errors.hpp>
#include <safetile/stats.hpp>

#include <algorithm>
#include <cstdlib>

#include "runtime/keeper.hpp"
#include "runtime/process.hpp"
#include "runtime/workers.hpp"

namespace safetile {
namespace detail {
namespace {

struct Installed {
  std::mutex mutex;
  std::vector<Backend*> backends;
};

Installed& installed() {
  static auto* const list = new Installed;
  return *list;
}

/// A forked child has none of the threads that would finish the work, and the failures are its parent's to report.
bool is_own_process() { return fork_generation == 0; }

void finish_all_work() {
  if (!is_own_process()) return;
  std::unique_lock lock(installed().mutex);
  const std::vector<Backend*> backends = installed().backends;
  lock.unlock();
  for (Backend* backend : backends) {
    try {
      backend->wait_for_all();
    } catch (const Error& error) {
      warn("at exit: ", error.what());
    }
  }
}

void at_exit() {
  keep_owners_for_good();
  finish_all_work();
  if (is_own_process()) report_uncollected_failures();
}

// Running kernels use the statics of other libraries, which may be destroyed before at_exit. The main thread's
// thread_local objects are destroyed before any static.
const bool main_thread_waits = [] {
  struct Waiter {
    ~Waiter() {
      // Another thread may have loaded the library, and its end is not the process's.
      if (gettid() != getpid()) return;
      keep_owners_for_good();
      finish_all_work();
    }
  };
  thread_local const Waiter waiter;
  return true;
}();

}  // namespace

Device Backend::install(std::unique_ptr<Backend> backend) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
  Backend& device = *backend;
  {
    const std::lock_guard lock(installed().mutex);
    installed().backends.push_back(backend.release());
  }
  const std::lock_guard lock(device.mutex_);
  device.default_queue_ = device.add_queue();
  device.transfer_queue_ = device.add_queue();
  // Once for each device, so that it runs before the handler that the device's driver has just registered.
  std::atexit(at_exit);
  return Access::make<Device>(device);
}

Queue* Backend::add_queue() { return queues_.emplace_back(make_queue()).get(); }

Queue& Backend::side_queue(Lane lane) {
  int index = lane.branch % most_branches;
  if (lane.kind != Lane::Kind::compute) index = most_branches + (lane.kind == Lane::Kind::upload ? 0 : 1);
  if (index == 0) return default_queue();
  std::atomic<Queue*>& queue = side_queues_[index];
  if (queue == nullptr) {
    const std::lock_guard lock(mutex());
    if (queue == nullptr) queue = add_queue();
  }
  return *queue;
}

void Backend::refuse_use() const {
  if (is_inherited()) {
    throw DeviceError(fmt::format(
        "{} cannot be used after fork, as its threads and its context stay in the parent; fork before the first use of "
        "a device, or call exec",
        name_));
  }
  throw DeviceError(fmt::format(
      "a host stage cannot use or wait for {}, which may be waiting for it, nor can an external call; pass the tensors "
      "to st::on_host, and add other work with then",
      name_));
}

std::byte* Backend::allocate_pinned(std::int64_t bytes) {
  constexpr std::size_t alignment = 256;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, bytes) != 0) {
    throw DeviceError(fmt::format("{} is out of memory: it cannot allocate {} bytes", name_, bytes));
  }
  return static_cast<std::byte*>(data);
}

void Backend::free_pinned(std::byte* data) { std::free(data); }

std::shared_ptr<Queue> Backend::lend_queue() {
  std::unique_lock lock(mutex());
  const auto idle = std::ranges::find_if(spare_queues_, [](Queue* queue) { return queue->poll(queue->end().serial); });
  Queue* const lent = idle != spare_queues_.end() ? *idle : add_queue();
  std::erase(spare_queues_, lent);
  lock.unlock();
  return {lent, [this](Queue* returned) {
    const auto give_back = [this, returned] {
      const std::lock_guard relock(mutex_);
      spare_queues_.push_back(returned);
    };
    if (is_usable()) return give_back();
    if (!is_inherited()) run_in_background(give_back);
  }};
}

std::unique_ptr<Queue> Backend::make_borrowed_queue(void* /*handle*/) {
  throw DeviceError(fmt::format("{} is no GPU, so it has no stream to borrow; use st::Stream(device)", name_));
}

Queue& Backend::borrow_queue(void* handle) {
  // CUDA and HIP both give these two numbers to default streams.
  constexpr std::uintptr_t legacy = 1;
  constexpr std::uintptr_t per_thread = 2;
  if (reinterpret_cast<std::uintptr_t>(handle) == legacy) handle = nullptr;
  if (reinterpret_cast<std::uintptr_t>(handle) == per_thread)
    throw DeviceError("the per-thread default stream is another in each thread; borrow a stream that you have made");
  const std::lock_guard lock(mutex());
  // Each time, as a new stream may come to have the handle of one that is gone.
  if (handle != nullptr) check_is_mine(handle);
  Queue*& queue = borrowed_queues_[handle];
  if (queue == nullptr) queue = queues_.emplace_back(make_borrowed_queue(handle)).get();
  return *queue;
}

void Backend::wait_for_all() {
  std::vector<Ticket> ends;
  {
    const std::lock_guard lock(mutex());
    for (const auto& queue : queues_) ends.push_back(queue->end());
  }
  for (const Ticket end : ends) end.queue->wait(end.serial);
}

}  // namespace detail

Stats stats() {
  Stats total{detail::counters.compiles, detail::counters.launches, detail::counters.transfers};
  const std::lock_guard lock(detail::installed().mutex);
  for (const detail::Backend* backend : detail::installed().backends) total.launches += backend->launches();
  return total;
}

const std::string& Device::name() const { return data_->name(); }

int Device::processors() const { return data_->processors(); }

int Device::shared_bytes() const { return data_->shared_bytes(); }

void Device::sync() const { data_->wait_for_all(); }

Stream::Stream(const Device& device) : data_(detail::backend_of(device).lend_queue()) {}

Device Stream::device() const { return detail::Access::make<Device>(data_->backend()); }

void Stream::sync() const {
  std::unique_lock lock(data_->backend().mutex());
  const detail::Serial end = data_->end().serial;
  lock.unlock();
  data_->wait(end);
}

}  // namespace safetile
