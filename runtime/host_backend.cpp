#include "runtime/host_backend.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <thread>

#include "runtime/backend.hpp"
#include "runtime/words.hpp"

namespace safetile::detail {
namespace {

struct HostExecutable final : Executable {
  HostExecutable(const std::shared_ptr<const ir::Function>& traced, HostCode code)
      : Executable(traced, true), run(std::move(code)) {}

  HostCode run;
};

/// Copies the elements of `axis` and the axes inside it.
template <class Word>
void copy_from(int axis, Word* target, const Layout& to, const Word* source, const Layout& from) {
  for (std::int64_t i = 0; i < to.extents[axis]; ++i) {
    if (axis + 1 == to.rank) {
      target[i * to.strides[axis]] = source[i * from.strides[axis]];
    } else {
      copy_from(axis + 1, target + i * to.strides[axis], to, source + i * from.strides[axis], from);
    }
  }
}

void copy_elements(const Strided& target, const Strided& source, int element_size) {
  if (target.layout.is_row_major() && source.layout.is_row_major()) {
    std::memcpy(target.first, source.first, target.layout.size() * element_size);
    return;
  }
  with_word_of(element_size, [&]<class Word>(Word) {
    copy_from(0, reinterpret_cast<Word*>(target.first), target.layout, reinterpret_cast<const Word*>(source.first),
              source.layout);
  });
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

  std::byte* allocate(std::int64_t bytes) override { return backend().allocate_pinned(bytes); }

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

  void copy(const Strided& target, const Strided& source, int element_size,
            const std::shared_ptr<Outcome>& outcome) override {
    push([=] { copy_elements(target, source, element_size); }, outcome);
  }

  void call(std::function<void()> body, const std::shared_ptr<Outcome>& outcome) override {
    push([body = std::move(body), stage = outcome.get()] { stage->run_stage(body); }, outcome);
  }

  void call_external(ExternalCall body, const std::shared_ptr<Outcome>& outcome) override {
    if (!body) return push([] {}, outcome);
    call([body = std::move(body)] { body(nullptr); }, outcome);
  }

  void await_signal(const Signal& signal) override {
    push([&signal] { signal.wait(0); });
  }

  void launch(const std::shared_ptr<const Executable>& code, const ir::Invocation& invocation,
              const std::shared_ptr<Outcome>& outcome) override {
    std::vector arguments(invocation.arguments.begin(), invocation.arguments.end());
    push([code, arguments = std::move(arguments), grid = invocation.grid] {
      run_on_this_thread(*code, {arguments, grid});
    }, outcome);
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

std::string processor_model() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    // The second is Arm's.
    const bool is_model = line.starts_with("model name") || line.starts_with("CPU part");
    if (const auto colon = line.find(": "); is_model && colon != std::string::npos) return "cpu" + line.substr(colon);
  }
  return "cpu";
}

class HostBackend final : public Backend {
 public:
  HostBackend(std::string name, HostCompiler compiler, bool has_clusters, HostSize size)
      : Backend(std::move(name)), compiler_(std::move(compiler)), has_clusters_(has_clusters), size_(size) {}

  std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                         const ir::Specialization& specialization) override {
    return make_host_executable(traced, compiler_(*traced, specialization));
  }
  std::shared_ptr<const Executable> link(KernelGraph kernels, const Executable* /*previous*/) override {
    return std::make_shared<HostExecutable>(nullptr, [nodes = std::move(kernels.nodes)](const ir::Invocation& params) {
      std::exception_ptr declined;
      for (const KernelNode& node : nodes) {
        try {
          if (node.code) {
            run_on_this_thread(*node.code, {node.arguments_with(params.arguments), node.grid});
          } else {
            std::memcpy(node.transfer.target, node.transfer.source, node.transfer.bytes);
          }
        } catch (const Declined&) {
          if (!declined) declined = std::current_exception();
        }
      }
      if (declined) std::rethrow_exception(declined);
      return ir::Fault();
    });
  }
  int processors() const override { return size_.processors; }
  int shared_bytes() const override { return size_.shared_bytes; }
  const std::string& model() const override { return model_; }
  bool has_clusters() const override { return has_clusters_; }
  bool shares_host_memory() const override { return true; }

 private:
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<HostQueue>(*this); }

  HostCompiler compiler_;
  bool has_clusters_;
  std::string model_ = name() == "cpu" ? processor_model() : name();
  HostSize size_;
};

}  // namespace

std::shared_ptr<const Executable> make_host_executable(const std::shared_ptr<const ir::Function>& traced,
                                                       HostCode code) {
  return std::make_shared<HostExecutable>(traced, std::move(code));
}

void run_on_this_thread(const Executable& code, const ir::Invocation& invocation) {
  if (const ir::Fault fault = static_cast<const HostExecutable&>(code).run(invocation))
    std::rethrow_exception(code.error_for(fault));
}

Device make_host_device(std::string name, HostCompiler compiler, bool has_clusters, HostSize size) {
  return Backend::install(std::make_unique<HostBackend>(std::move(name), std::move(compiler), has_clusters, size));
}

}  // namespace safetile::detail
