#include "runtime/keeper.hpp"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/process.hpp"
#include "runtime/queue.hpp"
#include "runtime/workers.hpp"

namespace safetile::detail {
namespace {

constinit std::atomic<bool> is_exiting{false};

/// Has one thread for each queue that owners wait for, so that a queue which is held up delays no other's.
class Keeper {
 public:
  void add(Ticket ticket, std::shared_ptr<const void> owner) {
    const std::lock_guard lock(mutex_);
    std::deque<Kept>& line = lines_[ticket.queue];
    line.push_back({ticket.serial, std::move(owner)});
    if (line.size() == 1) run_in_background([this, ticket, &line] { serve(*ticket.queue, line); });
  }

 private:
  struct Kept {
    Serial serial;
    std::shared_ptr<const void> owner;
  };

  void serve(Queue& queue, std::deque<Kept>& line) {
    for (bool has_more = true; has_more;) {
      std::unique_lock lock(mutex_);
      const Serial serial = line.front().serial;
      lock.unlock();
      wait_unless_lost({&queue, serial});
      if (is_exiting) return;
      lock.lock();
      const Kept ended = std::move(line.front());
      line.pop_front();
      has_more = !line.empty();
      lock.unlock();
    }
  }

  std::mutex mutex_;
  std::map<Queue*, std::deque<Kept>> lines_;
};

}  // namespace

void keep_until(Ticket ticket, std::shared_ptr<const void> owner) {
  static auto* const keeper = new Keeper;  // Its threads outlive any static.
  keeper->add(ticket, std::move(owner));
}

void keep_owners_for_good() { is_exiting = true; }

}  // namespace safetile::detail
