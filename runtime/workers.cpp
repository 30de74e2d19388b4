#include "runtime/workers.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "runtime/process.hpp"

namespace safetile::detail {
namespace {

/// Has a thread for each job that is running, and lets one go when it has been idle for a while.
class Workers {
 public:
  void run(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(generation_, fork_generation) != fork_generation) {
      jobs_.clear();
      idle_ = 0;
    }
    if (idle_ == jobs_.size()) {
      std::thread([this] { serve(); }).detach();
      ++idle_;
    }
    jobs_.push_back(std::move(job));
    job_queued_.notify_one();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (job_queued_.wait_for(lock, std::chrono::seconds(5), [&] { return !jobs_.empty(); })) {
      std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable job_queued_;
  std::deque<std::function<void()>> jobs_;
  std::size_t idle_ = 0;
  unsigned generation_ = fork_generation;
};

}  // namespace

void run_in_background(std::function<void()> job) {
  static auto* const workers = new Workers;  // Its threads outlive any static.
  workers->run(std::move(job));
}

}  // namespace safetile::detail
