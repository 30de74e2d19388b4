#include "runtime/backend.hpp"

#include <unistd.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <cstdlib>

#include "runtime/process.hpp"

namespace safetile {
namespace detail {
namespace {

struct Installed {
  std::mutex mutex;
  std::vector<Backend*> backends;
  pid_t process = getpid();
};

Installed& installed() {
  static auto* const list = new Installed;
  return *list;
}

/// A forked child has none of the threads that would finish the work, and the failures are its parent's to report.
bool is_forked_child() { return getpid() != installed().process; }

void finish_all_work() {
  if (is_forked_child()) return;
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
  finish_all_work();
  if (!is_forked_child()) report_uncollected_failures();
}

// Running kernels use the statics of other libraries, which may be destroyed before at_exit. The main thread's
// thread_local objects are destroyed before any static.
const bool main_thread_waits = [] {
  struct Waiter {
    ~Waiter() { finish_all_work(); }
  };
  thread_local const Waiter waiter;
  return true;
}();

}  // namespace

Device Backend::install(std::unique_ptr<Backend> backend) {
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

std::shared_ptr<Queue> Backend::lend_queue() {
  std::unique_lock lock(mutex_);
  const auto idle = std::ranges::find_if(spare_queues_, [](Queue* queue) { return queue->poll(queue->end().serial); });
  Queue* const lent = idle != spare_queues_.end() ? *idle : add_queue();
  std::erase(spare_queues_, lent);
  lock.unlock();
  return {lent, [this](Queue* returned) {
            const std::lock_guard relock(mutex_);
            spare_queues_.push_back(returned);
          }};
}

void Backend::wait_for_all() {
  std::vector<Ticket> ends;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& queue : queues_) ends.push_back(queue->end());
  }
  for (const Ticket end : ends) end.queue->wait(end.serial);
}

}  // namespace detail

const std::string& Device::name() const { return data_->name(); }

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
