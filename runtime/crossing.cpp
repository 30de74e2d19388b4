// A copy between devices. The source's queue fills pinned memory and raises a signal, for which the target's queue
// waits. Raising it takes no device's mutex, whose holder may be waiting for room in the very queue that is held up.
#include "runtime/crossing.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <new>
#include <utility>

#include "runtime/transfer.hpp"
#include "runtime/workers.hpp"

namespace safetile::detail {
namespace {

/// What the two sides share. It owns no storage, as a queue may drop it under its mutex.
struct Handover {
  Signal* signal = nullptr;
  std::once_flag raised{};
  std::atomic<bool> is_good{false};
  Pending download{};

  void raise() {
    std::call_once(raised, [&] {
      signal->store(1);
      signal->notify_all();
    });
  }
};

struct Crossing {
  std::shared_ptr<Handover> handover;
  TensorData signal;
  TensorData staged;
  /// Between GPUs of two vendors, the source's own pinned memory, from which the host copies to `staged`.
  TensorData relay;
  Ticket upload{};

  std::int64_t bytes() const { return staged.layout.size() * size_of(staged.dtype); }
};

bool has_ended(Ticket ticket) {
  try {
    const std::lock_guard lock(ticket.queue->backend().mutex());
    return ticket.queue->poll(ticket.serial);
  } catch (const DeviceError&) {
    return true;
  }
}

/// Keeps the pinned memory of each copy until a later one finds that it has ended.
class InFlight {
 public:
  /// Blocks a thread that has run so far ahead that the memory would pass a limit.
  void make_room(std::int64_t bytes) {
    constexpr std::int64_t most_bytes = std::int64_t{1} << 30;
    while (const std::shared_ptr<const Crossing> crossing = oldest()) {
      const std::array sides{crossing->handover->download.ticket, crossing->upload};
      const bool is_full = count_ >= Queue::most_in_flight / 4 || bytes_ + bytes > most_bytes;
      if (!is_full && !std::ranges::all_of(sides, has_ended)) return;
      std::ranges::for_each(sides, wait_unless_lost);
      const std::lock_guard lock(mutex_);
      if (crossings_.empty() || crossings_.front() != crossing) continue;
      crossings_.pop_front();
      bytes_ -= crossing->bytes();
      --count_;
    }
  }

  void add(std::shared_ptr<const Crossing> crossing) {
    const std::lock_guard lock(mutex_);
    bytes_ += crossing->bytes();
    ++count_;
    crossings_.push_back(std::move(crossing));
  }

 private:
  std::shared_ptr<const Crossing> oldest() {
    const std::lock_guard lock(mutex_);
    return crossings_.empty() ? nullptr : crossings_.front();
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<const Crossing>> crossings_;
  std::atomic<std::int64_t> bytes_{0};
  std::atomic<Serial> count_{0};
};

/// A GPU that is lost calls no more host code, so one thread waits for each download in turn, and signals in its place.
class Watch {
 public:
  void add(std::shared_ptr<const Crossing> crossing) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(generation_, fork_generation) != fork_generation) watched_.clear();
    watched_.push_back(std::move(crossing));
    if (watched_.size() == 1) run_in_background([this] { serve(); });
  }

 private:
  void serve() {
    for (bool has_more = true; has_more;) {
      std::unique_lock lock(mutex_);
      const std::shared_ptr<const Crossing> crossing = watched_.front();
      lock.unlock();
      if (!wait_unless_lost(crossing->handover->download.ticket)) crossing->handover->raise();
      lock.lock();
      watched_.pop_front();
      has_more = !watched_.empty();
      lock.unlock();
    }
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<const Crossing>> watched_;
  unsigned generation_ = fork_generation;
};

/// Any device can reach what a GPU has pinned, except a GPU of another vendor.
bool needs_relay(const Backend& from, const Backend& to) {
  const auto vendor = [](std::string_view name) { return name.substr(0, name.find(':')); };
  return !from.shares_host_memory() && !to.shares_host_memory() && vendor(from.name()) != vendor(to.name());
}

void queue_download(const Crossing& crossing, const TensorData& source) {
  const std::shared_ptr<Handover>& handover = crossing.handover;
  Queue& queue = source.storage->backend().lane_queue({Lane::Kind::download});
  const Footprint read = footprint_of(source);
  handover->download =
      submit(queue, std::array{Claim{source.storage.get(), &read, Use::read}}, true, [&](const auto& outcome) {
    const TensorData& landing = crossing.relay.storage ? crossing.relay : crossing.staged;
    queue.copy(elements_of(landing), elements_of(source), size_of(source.dtype), nullptr);
    if (crossing.relay.storage)
      queue.copy(elements_of(crossing.staged), elements_of(landing), size_of(source.dtype), nullptr);
    // The first is skipped if the source turns out to be poisoned. Nothing can skip the second.
    queue.call([handover] { handover->is_good = true; }, outcome);
    queue.call([handover] { handover->raise(); }, std::make_shared<Outcome>(Outcome::Inputs()));
  });
  if (handover->download.outcome->has_failed()) handover->raise();
}

Pending queue_upload(Queue& queue, const TensorData& target, const Crossing& crossing) {
  const auto check = [handover = crossing.handover] {
    if (!handover->is_good) throw FailedElsewhere{handover->download.ticket, handover->download.outcome};
  };
  const Footprint written = footprint_of(target);
  return submit(queue, std::array{Claim{target.storage.get(), &written, Use::overwrite}}, true,
                [&](const auto& outcome) {
    queue.await_signal(*crossing.handover->signal);
    queue.call(check, outcome);
    queue.copy(elements_of(target), elements_of(crossing.staged), size_of(target.dtype), nullptr);
  });
}

}  // namespace

Pending copy_between_devices(Queue& queue, const TensorData& target, const TensorData& source) {
  static auto* const in_flight = new InFlight;  // Queued work outlives any static.
  static auto* const watch = new Watch;
  Backend& from = source.storage->backend();
  Backend& to = queue.backend();
  const auto crossing = std::make_shared<Crossing>();
  in_flight->make_room(source.layout.size() * size_of(source.dtype));
  try {
    crossing->staged =
        allocate_idle((to.shares_host_memory() ? from : to).transfer_queue(), source.dtype, source.layout.shape());
    if (needs_relay(from, to))
      crossing->relay = allocate_idle(from.transfer_queue(), source.dtype, source.layout.shape());
    crossing->signal = allocate_idle(to.transfer_queue(), DType::u32, {});
  } catch (const DeviceError&) {
    const Footprint written = footprint_of(target);
    return submit(queue, std::array{Claim{target.storage.get(), &written, Use::overwrite}}, false,
                  [error = std::current_exception()](const auto& /*outcome*/) { std::rethrow_exception(error); });
  }
  crossing->handover = std::make_shared<Handover>();
  crossing->handover->signal = new (address_of(crossing->signal)) Signal(0);
  queue_download(*crossing, source);
  if (!from.shares_host_memory()) watch->add(crossing);
  Pending upload = queue_upload(queue, target, *crossing);
  crossing->upload = upload.ticket;
  in_flight->add(crossing);
  counters.transfers += 2;
  return upload;
}

}  // namespace safetile::detail
