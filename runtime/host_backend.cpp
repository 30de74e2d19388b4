#include "runtime/host_backend.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <thread>

#include "runtime/backend.hpp"

namespace safetile::detail {
namespace {

constexpr std::size_t alignment = 256;

struct HostExecutable final : Executable {
  HostExecutable(const std::shared_ptr<const ir::Function>& traced, HostCode code)
      : Executable(traced, true), run(std::move(code)) {}

  HostCode run;
};

template <class Visitor>
void with_word_of(int size, const Visitor& visit) {
  switch (size) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

/// Copies the elements of `axis` and the axes inside it; returns the end of what it wrote.
template <class Word>
Word* pack_from(int axis, Word* target, const Word* source, const Layout& layout) {
  for (std::int64_t i = 0; i < layout.extents[axis]; ++i) {
    if (axis + 1 == layout.rank) {
      *target++ = source[i * layout.strides[axis]];
    } else {
      target = pack_from(axis + 1, target, source + i * layout.strides[axis], layout);
    }
  }
  return target;
}

class HostQueue final : public Queue {
 public:
  using Queue::Queue;

  bool poll(Serial serial) override { return has_finished(serial); }

  void wait(Serial serial) override {
    if (has_finished(serial)) return;
    std::unique_lock lock(mutex_);
    step_finished_.wait(lock, [&] { return has_finished(serial); });
  }

  std::byte* allocate(std::int64_t bytes) override {
    void* data = nullptr;
    if (posix_memalign(&data, alignment, bytes) != 0) {
      throw DeviceError(fmt::format("{} is out of memory: it cannot allocate {} bytes", backend().name(), bytes));
    }
    return static_cast<std::byte*>(data);
  }

  void release(std::byte* data) override {
    if (has_finished(end().serial)) {
      std::free(data);
    } else {
      push([data] { std::free(data); });
    }
  }

  void fill(std::byte* data, std::int64_t count, int element_size, Bits value) override {
    push([=] {
      with_word_of(element_size, [&]<class Word>(Word) {
        std::fill_n(reinterpret_cast<Word*>(data), count, static_cast<Word>(value));
      });
    });
  }

  void pack(std::byte* target, const std::byte* source, const Layout& layout, int element_size,
            const std::shared_ptr<Outcome>& outcome) override {
    if (layout.is_row_major()) return download(target, source, layout.size() * element_size, outcome);
    push(
        [=] {
          with_word_of(element_size, [&]<class Word>(Word) {
            pack_from(0, reinterpret_cast<Word*>(target), reinterpret_cast<const Word*>(source), layout);
          });
        },
        outcome);
  }

  void upload(std::byte* target, const void* source, std::int64_t bytes) override {
    push([=] { std::memcpy(target, source, bytes); });
  }

  void download(void* target, const std::byte* source, std::int64_t bytes,
                const std::shared_ptr<Outcome>& outcome) override {
    push([=] { std::memcpy(target, source, bytes); }, outcome);
  }

  void launch(const std::shared_ptr<const Executable>& code, const ir::Invocation& invocation,
              const std::shared_ptr<Outcome>& outcome) override {
    std::vector arguments(invocation.arguments.begin(), invocation.arguments.end());
    push(
        [code, arguments = std::move(arguments), grid = invocation.grid] {
          const ir::Fault fault = static_cast<const HostExecutable&>(*code).run({arguments, grid});
          if (fault) std::rethrow_exception(code->error_for(fault));
        },
        outcome);
  }

 private:
  struct Step {
    std::function<void()> work;
    std::shared_ptr<Outcome> outcome;  // Work with none cannot throw.
  };

  void await(Ticket ticket) override {
    push([ticket] { ticket.queue->wait(ticket.serial); });
  }

  void push(std::function<void()> work, std::shared_ptr<Outcome> outcome = nullptr) {
    // The thread is never joined: the queue outlives it, and exit waits for its steps.
    if (end().serial == 0) std::thread([this] { serve(); }).detach();
    {
      const std::lock_guard lock(mutex_);
      steps_.push_back({std::move(work), std::move(outcome)});
    }
    count_step();
    step_queued_.notify_one();
  }

  Step next_step() {
    std::unique_lock lock(mutex_);
    step_queued_.wait(lock, [&] { return !steps_.empty(); });
    Step step = std::move(steps_.front());
    steps_.pop_front();
    return step;
  }

  static void perform(const Step& step) {
    if (!step.outcome) return step.work();
    std::exception_ptr error;
    try {
      if (!step.outcome->has_failed_input()) step.work();
    } catch (...) {
      error = std::current_exception();
    }
    step.outcome->settle(error);
  }

  [[noreturn]] void serve() {
    for (Serial serial = 1;; ++serial) {
      perform(next_step());
      {
        const std::lock_guard lock(mutex_);
        set_finished(serial);
      }
      step_finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable step_queued_;
  std::condition_variable step_finished_;
  std::deque<Step> steps_;
};

class HostBackend final : public Backend {
 public:
  HostBackend(std::string name, HostCompiler compiler, bool has_clusters)
      : Backend(std::move(name)), compiler_(std::move(compiler)), has_clusters_(has_clusters) {}

  std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                         const ir::Specialization& specialization) override {
    return std::make_shared<HostExecutable>(traced, compiler_(*traced, specialization));
  }
  bool has_clusters() const override { return has_clusters_; }

 private:
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<HostQueue>(*this); }

  HostCompiler compiler_;
  bool has_clusters_;
};

}  // namespace

Device make_host_device(std::string name, HostCompiler compiler, bool has_clusters) {
  return Backend::install(std::make_unique<HostBackend>(std::move(name), std::move(compiler), has_clusters));
}

}  // namespace safetile::detail
