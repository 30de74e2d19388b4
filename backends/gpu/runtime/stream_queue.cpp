// A launch costs one driver call. The host learns that steps have finished only when it waits or polls, and events are
// recorded only for a conflict between streams, a poll, or once in many launches. But another library's stream may be
// destroyed or captured at any time, unless it is the default one, so there each step is followed by an event.
#include "backends/gpu/runtime/stream_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "backends/gpu/launch_plan.hpp"
#include "backends/gpu/runtime/launchable.hpp"

namespace safetile::detail::gpu {
namespace {

/// Keeps the records of a program that never waits from growing.
constexpr int launches_per_mark = Queue::most_in_flight / 4;
constexpr std::size_t marks_before_reuse = 64;

class StreamQueue final : public Queue {
 public:
  StreamQueue(Backend& backend, const Chip& chip, CopyKernels& copies) : Queue(backend), chip_(chip), copies_(copies) {
    const ChipScope scope(chip_);
    check(chip_.create_stream(&stream_), "create a stream");
  }

  /// Borrows `stream`, for which `capture` stands in while it is captured.
  StreamQueue(Backend& backend, const Chip& chip, CopyKernels& copies, StreamHandle stream,
              std::unique_ptr<Queue> capture)
      : Queue(backend, Kind::borrowed), chip_(chip), copies_(copies), stream_(stream), capture_(std::move(capture)) {}

  void* native_handle() const override { return stream_; }

  Queue& for_next_step() override {
    if (!may_vanish()) return *this;
    const ChipScope scope(chip_);
    bool is_capturing = false;
    check(chip_.is_capturing(&is_capturing, stream_), "use a borrowed stream");
    return is_capturing ? *capture_ : *this;
  }

  void note_submission() noexcept override {
    if (!may_vanish() || find_mark(end().serial) != nullptr) return;
    clean_up(chip_, [&] {
      // One query frees many events, so that most steps make none.
      if (spare_events_.empty() && marks_.size() >= marks_before_reuse) retire_if_passed(marks_[marks_.size() / 2]);
      add_mark();
    });
  }

  bool poll(Serial serial) override {
    if (has_finished(serial)) return true;
    const ChipScope scope(chip_);
    if (!may_vanish() && is_done(chip_.query_stream(stream_))) {
      if (has_printed_) check(chip_.wait_for_stream(stream_), "flush what a kernel printed");
      retire(end().serial);
    } else {
      mark_from(serial);
      retire_passed_marks();
    }
    return has_finished(serial);
  }

  void wait(Serial serial) override {
    if (has_finished(serial)) return;
    const ChipScope scope(chip_);
    std::unique_lock lock(backend().mutex());
    if (has_finished(serial)) return;
    const Mark* const earliest = find_mark(serial);
    const Mark awaited = earliest != nullptr ? *earliest : Mark{end().serial, nullptr};
    lock.unlock();
    // If another thread records this event again meanwhile, it is at a later point of the same stream.
    check(awaited.event != nullptr ? chip_.wait_for_event(awaited.event) : chip_.wait_for_stream(stream_),
          "finish the queued work");
    lock.lock();
    retire(awaited.serial);
  }

  std::byte* allocate(std::int64_t bytes) override {
    const ChipScope scope(chip_);
    // An atomic on a narrow element swaps the whole word around it.
    const std::int64_t padded = (bytes + 3) / 4 * 4;
    void* data = nullptr;
    const Status status = chip_.allocate(&data, padded, stream_);
    if (status != success) chip_.fail(status, fmt::format("allocate {} bytes on {}", bytes, backend().name()));
    count_step();
    return static_cast<std::byte*>(data);
  }

  void release(std::byte* data) override {
    const ChipScope scope(chip_);
    if (!chip_.has_pool()) check(chip_.wait_for_stream(stream_), "finish the queued work");
    check(chip_.release(data, stream_), "free a tensor");
  }

  void fill(std::byte* data, std::int64_t count, int element_size, Bits value) override {
    const ChipScope scope(chip_);
    copies_.fill(stream_, data, count, element_size, value);
    count_step();
  }

  void copy(const Strided& target, const Strided& source, int element_size,
            const std::shared_ptr<Outcome>& outcome) override {
    const bool is_packed = target.layout.is_row_major() && source.layout.is_row_major();
    const auto bytes = static_cast<std::size_t>(target.layout.size()) * element_size;
    if (is_packed && target.is_pinned && source.is_pinned) {
      // Asked for a copy from host to host, the driver would wait for the stream.
      return call([to = target.first, from = source.first, bytes] { std::memcpy(to, from, bytes); },
                  outcome ? outcome : std::make_shared<Outcome>(Outcome::Inputs()));
    }
    const ChipScope scope(chip_);
    copies_.copy(stream_, target, source, element_size);
    note_step(outcome);
  }

  // The callback may not call the driver, nor take the device's mutex, whose holder may be waiting for room in this
  // stream. After a context error it never runs, so nothing waits for it but through the driver.
  void call(std::function<void()> body, const std::shared_ptr<Outcome>& outcome) override {
    const ChipScope scope(chip_);
    auto stage = std::make_unique<Stage>(Stage{std::move(body), outcome.get()});
    const auto run = [](void* data) {
      const auto& queued = *static_cast<const Stage*>(data);
      queued.outcome->run_stage(queued.body);
    };
    check(chip_.call_on_host(run, stage.get(), stream_), "queue a host stage");
    note_step(outcome);
    unsettled_.back().stage = std::move(stage);
  }

  void call_external(ExternalCall body, const std::shared_ptr<Outcome>& outcome) override {
    if (body) {
      const ChipScope scope(chip_);
      outcome->attempt([&] { body(stream_); });
    }
    note_step(outcome);
  }

  void await_signal(const Signal& signal) override {
    const ChipScope scope(chip_);
    check(chip_.await_signal(signal, stream_), "wait for another device");
    count_step();
  }

  void launch(const std::shared_ptr<const Executable>& code, const ir::Invocation& invocation,
              const std::shared_ptr<Outcome>& outcome) override {
    if (++launches_ % launches_per_mark == 0) mark_end();
    std::uint32_t* const flag = code->may_fail() ? spare_flag() : nullptr;
    Serial& last_launch = last_launch_of(code);
    const auto& launchable = static_cast<const Launchable&>(*code);
    if (stream_ != nullptr) [[likely]] {
      launchable.launch(stream_, invocation, flag);
    } else {
      const ChipScope scope(chip_);  // Null names the default stream of whichever GPU is current.
      launchable.launch(stream_, invocation, flag);
    }
    if (flag != nullptr) {
      spare_flags_.pop_back();
      outcome->watch(flag, ir::declining_check);
    }
    has_printed_ = has_printed_ || launchable.prints();
    last_launch = note_step(outcome, code.get(), flag);
  }

 private:
  /// An event that was recorded after the first `serial` steps.
  struct Mark {
    Serial serial;
    EventHandle event;
  };
  struct Stage {
    std::function<void()> body;
    Outcome* outcome;
  };
  /// A step whose outcome waits for the host to see that it has finished.
  struct Unsettled {
    Serial serial;
    std::shared_ptr<Outcome> outcome;
    const Executable* code;
    std::uint32_t* flag;
    std::unique_ptr<Stage> stage{};
  };

  static StreamQueue& queue_of(Ticket ticket) { return static_cast<StreamQueue&>(*ticket.queue); }

  bool may_vanish() const { return !is_own() && stream_ != nullptr; }

  void check(Status status, std::string_view action) const { chip_.check(status, action); }

  bool is_done(Status query) const {
    if (query != not_ready) check(query, "finish the queued work");
    return query == success;
  }

  void await(Ticket ticket) override {
    const ChipScope scope(chip_);
    check(chip_.await_event(queue_of(ticket).mark_from(ticket.serial), stream_), "order two streams");
    count_step();
    note_submission();
  }

  Serial note_step(const std::shared_ptr<Outcome>& outcome, const Executable* code = nullptr,
                   std::uint32_t* flag = nullptr) {
    const Serial serial = count_step();
    if (outcome) unsettled_.push_back({serial, outcome, code, flag});
    return serial;
  }

  /// Keeps the code until the serial that the caller writes has finished.
  Serial& last_launch_of(const std::shared_ptr<const Executable>& code) {
    if (latest_code_ == nullptr || latest_code_->first != code) latest_code_ = &*running_code_.try_emplace(code).first;
    return latest_code_->second;
  }

  // Flags are in host memory that the GPU can write, so a kernel that does not fail costs no copy and no clearing.
  [[gnu::noinline]] std::uint32_t* spare_flag() {
    if (spare_flags_.empty()) {
      const ChipScope scope(chip_);
      constexpr std::size_t batch = 1024;
      void* memory = nullptr;
      check(chip_.allocate_pinned(&memory, batch * sizeof(std::uint32_t)), "allocate fault flags");
      for (std::uint32_t& flag : std::span(static_cast<std::uint32_t*>(memory), batch)) spare_flags_.push_back(&flag);
    }
    *spare_flags_.back() = no_fault;
    return spare_flags_.back();
  }

  const Mark* find_mark(Serial serial) const {
    const auto found = std::ranges::lower_bound(marks_, serial, {}, &Mark::serial);
    return found != marks_.end() ? &*found : nullptr;
  }

  /// The earliest event at or after a point, recorded now if there is none.
  EventHandle mark_from(Serial serial) {
    if (const Mark* const known = find_mark(serial)) return known->event;
    retire_passed_marks();
    return add_mark();
  }

  EventHandle add_mark() {
    if (spare_events_.empty()) {
      EventHandle event = nullptr;
      check(chip_.create_event(&event), "create an event");
      spare_events_.push_back(event);
    }
    check(chip_.record_event(spare_events_.back(), stream_), "record an event");
    marks_.push_back({end().serial, spare_events_.back()});
    spare_events_.pop_back();
    return marks_.back().event;
  }

  [[gnu::noinline]] void mark_end() {
    const ChipScope scope(chip_);
    mark_from(end().serial);
  }

  bool retire_if_passed(Mark mark) {
    if (!is_done(chip_.query_event(mark.event))) return false;
    if (has_printed_) check(chip_.wait_for_event(mark.event), "flush what a kernel printed");
    retire(mark.serial);
    return true;
  }

  void retire_passed_marks() {
    while (!marks_.empty() && retire_if_passed(marks_.front())) {
    }
  }

  /// Takes note that the GPU has finished the first `serial` steps.
  void retire(Serial serial) {
    for (; !unsettled_.empty() && unsettled_.front().serial <= serial; unsettled_.pop_front())
      settle(unsettled_.front());
    for (; !marks_.empty() && marks_.front().serial <= serial; marks_.pop_front())
      spare_events_.push_back(marks_.front().event);
    latest_code_ = nullptr;
    std::erase_if(running_code_, [&](const auto& entry) { return entry.second <= serial; });
    if (!has_finished(serial)) set_finished(serial);
  }

  void settle(const Unsettled& step) {
    // The step waited for its inputs, so they have finished too, though their queues may not know.
    for (const auto& input : step.outcome->inputs()) {
      if (!input->is_settled()) queue_of(input->ticket).retire(input->ticket.serial);
    }
    if (step.flag == nullptr) return step.outcome->settle();
    const std::uint32_t fault = *static_cast<volatile std::uint32_t*>(step.flag);
    step.outcome->settle(step.code->error_for(fault == no_fault ? ir::Fault() : static_cast<int>(fault)));
    spare_flags_.push_back(step.flag);
  }

  const Chip& chip_;
  CopyKernels& copies_;
  StreamHandle stream_ = nullptr;
  std::unique_ptr<Queue> capture_;
  std::uint64_t launches_ = 0;
  std::deque<Mark> marks_;
  std::deque<Unsettled> unsettled_;
  std::unordered_map<std::shared_ptr<const Executable>, Serial> running_code_;  // With its last launch.
  decltype(running_code_)::value_type* latest_code_ = nullptr;                  // Spares a repeated launch the search.
  std::vector<EventHandle> spare_events_;
  std::vector<std::uint32_t*> spare_flags_;
  /// The driver writes out what kernels printed when it is asked to wait, and not when it is polled.
  bool has_printed_ = false;
};

}  // namespace

std::unique_ptr<Queue> make_stream_queue(Backend& backend, const Chip& chip, CopyKernels& copies) {
  return std::make_unique<StreamQueue>(backend, chip, copies);
}

std::unique_ptr<Queue> borrow_stream_queue(Backend& backend, const Chip& chip, CopyKernels& copies,
                                           CapturedKernels& captured, StreamHandle stream) {
  return std::make_unique<StreamQueue>(backend, chip, copies, stream,
                                       make_capture_queue(backend, chip, copies, captured, stream));
}

}  // namespace safetile::detail::gpu
