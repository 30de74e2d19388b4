#include "tests/fuzz/campaign.hpp"

#include <fmt/format.h>
#include <safetile/detail/task.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "ir/printer.hpp"
#include "jit/kernel_state.hpp"
#include "tests/fuzz/generator.hpp"

namespace safetile::detail::fuzz {
namespace {

// Later failures get one line each.
constexpr std::size_t most_full_reports = 3;

class GeneratedKernel : public KernelBase {
 public:
  explicit GeneratedKernel(std::uint64_t seed)
      : KernelBase(fmt::format("seed_{}", seed), Location::here(), {}, &write), seed_(seed) {
    state();
    for (const Buffer& buffer : setup_.buffers) contents_.push_back(buffer.contents(seed * 1000 + contents_.size()));
  }

  const Setup& setup() const { return setup_; }

  std::vector<TensorData> upload_to(const Device& device) const {
    std::vector<TensorData> storages;
    for (const Buffer& buffer : setup_.buffers) {
      const std::int64_t count = buffer.storage_elements;
      const Bytes& bytes = contents_[storages.size()];
      storages.push_back(count == 0 ? TensorData{}
                                    : upload(device, buffer.parameter.dtype, {&count, 1}, bytes.data(), count));
    }
    return storages;
  }

  Pending launch(const Stream& stream, const std::vector<TensorData>& storages) const {
    std::vector<LaunchArgument> arguments;
    for (const Buffer& buffer : setup_.buffers) {
      arguments.push_back({.tensor = storages[arguments.size()].with(buffer.layout),
                           .partition = buffer.partition,
                           .scalar = buffer.scalar});
    }
    TaskHandle task = make_launch(*this, arguments);
    task.set_options(setup_.options);
    if (has_spare_programs()) {
      std::vector<Integer> larger = setup_.grid;
      for (Integer& extent : larger) ++extent.value;
      larger.emplace_back(1 + seed_ / 8 % 2);
      task.set_programs(larger);
    } else {
      task.set_grid(setup_.grid);
    }
    task.set_stream(stream);
    return task.run(Location::here());
  }

  std::string describe() const {
    std::string text = "grid";
    for (const Integer extent : setup_.grid) text += fmt::format(" {}", extent.value);
    if (has_spare_programs()) text += ", with programs to spare";
    const Options& options = setup_.options;
    text += fmt::format("; schedule {}, warps {}, stages {}, cluster {}\n", static_cast<int>(options.schedule),
                        options.warps, options.stages, options.cluster);
    for (std::size_t i = 0; i < setup_.buffers.size(); ++i) {
      text += fmt::format("argument {}: {}\n", i, setup_.buffers[i].describe());
    }
    return text + ir::print(state()->function(), {.locations = false});
  }

 private:
  // The generator shares out an Atomic among exactly the programs of its grid.
  bool has_spare_programs() const {
    const auto is_atomic = [](const Buffer& buffer) { return buffer.parameter.kind == ParameterKind::atomic; };
    return seed_ % 8 == 7 && std::ranges::none_of(setup_.buffers, is_atomic);
  }

  static void write(const KernelBase& base) {
    const auto& self = static_cast<const GeneratedKernel&>(base);
    self.setup_ = generate_kernel(self.seed_);
  }

  std::uint64_t seed_;
  mutable Setup setup_;  // Tracing fills it.
  std::vector<Bytes> contents_;
};

struct Result {
  bool faulted = false;
  std::vector<Bytes> storages;  // Empty for those that are only read.
};

Result collect(const Setup& setup, Pending pending, const std::vector<TensorData>& storages) {
  Result result;
  try {
    pending.collect();
  } catch (const KernelError& error) {
    // The simulator reports a race in the same way, and that must not pass for a failed check.
    const std::string_view what = error.what();
    if (what.find("a generated check") == what.npos && what.find("an index is outside") == what.npos) throw;
    result.faulted = true;
    return result;
  }
  for (const Buffer& buffer : setup.buffers) {
    const TensorData& storage = storages[result.storages.size()];
    Bytes& bytes = result.storages.emplace_back();
    if (buffer.parameter.kind != ParameterKind::mut && buffer.parameter.kind != ParameterKind::atomic) continue;
    bytes.resize(buffer.storage_elements * size_of(buffer.parameter.dtype));
    download(storage, bytes.data());
  }
  return result;
}

std::string difference(const Setup& setup, const Result& actual, const Result& expected) {
  if (actual.faulted != expected.faulted) return actual.faulted ? "a check failed" : "no check failed, and one should";
  for (std::size_t i = 0; i < actual.storages.size(); ++i) {
    const std::string found = setup.buffers[i].difference(actual.storages[i], expected.storages[i]);
    if (!found.empty()) return fmt::format("in argument {}, {}", i, found);
  }
  return "";
}

class Runner {
 public:
  explicit Runner(const Campaign& campaign) : campaign_(campaign) {}

  Findings run() {
    std::vector<std::jthread> workers;
    for (int i = 0; i < campaign_.threads; ++i) workers.emplace_back([this] { work(); });
    watch();
    workers.clear();
    Findings findings{.failing_seeds = {failing_.begin(), failing_.end()}};
    for (const auto& [device, tally] : tallies_) {
      fmt::print("{}: {} kernels {} ({} failed a check), {} were refused, {} were wrong\n", device, tally.right,
                 campaign_.compares ? "matched" : "compiled", tally.faulted, tally.refused, tally.wrong);
      findings.launches += tally.right + tally.refused + tally.wrong;
      findings.refusals += tally.refused;
    }
    fmt::print("seeds {} to {}; failing: [{}]\n", campaign_.first_seed, campaign_.first_seed + started_ - 1,
               fmt::join(failing_, " "));
    return findings;
  }

 private:
  struct Tally {
    int right = 0;
    int faulted = 0;
    int refused = 0;
    int wrong = 0;
  };

  // A kernel that hangs cannot be stopped, but it can be named.
  void watch() {
    std::unique_lock lock(mutex_);
    std::set<std::uint64_t> earlier;
    while (!finished_.wait_for(lock, std::chrono::seconds(10), [&] { return idle_ == campaign_.threads; })) {
      std::erase_if(earlier, [&](std::uint64_t seed) { return !running_.contains(seed); });
      if (!earlier.empty()) {
        fmt::print("slow or hung seeds: [{}]; launched: [{}]\n", fmt::join(earlier, " "), fmt::join(launched_, " "));
        std::fflush(stdout);
      }
      earlier = running_;
    }
  }

  void work() {
    std::map<std::string, Stream> streams;
    std::unique_lock lock(mutex_);
    for (const Device& device : campaign_.devices) streams.emplace(device.name(), device);
    const Stream reference(Device::reference());
    while (started_ < campaign_.count && !device_lost_) {
      const std::uint64_t seed = campaign_.first_seed + started_++;
      running_.insert(seed);
      lock.unlock();
      try {
        try_seed(seed, reference, streams);
      } catch (const std::exception& error) {
        report(seed, "reference", error.what(), nullptr);
      }
      lock.lock();
      running_.erase(seed);
      std::erase(launched_, seed);
    }
    ++idle_;
    finished_.notify_all();
  }

  void try_seed(std::uint64_t seed, const Stream& reference, const std::map<std::string, Stream>& streams) {
    const GeneratedKernel kernel(seed);
    Result expected;
    if (campaign_.compares) {
      const std::vector<TensorData> storages = kernel.upload_to(reference.device());
      expected = collect(kernel.setup(), kernel.launch(reference, storages), storages);
    }
    for (const auto& [device, stream] : streams) {
      try {
        const std::vector<TensorData> storages = kernel.upload_to(stream.device());
        Pending pending = kernel.launch(stream, storages);
        locked([&] { launched_.push_back(seed); });
        const Result actual = collect(kernel.setup(), std::move(pending), storages);
        const std::string found = campaign_.compares ? difference(kernel.setup(), actual, expected) : "";
        if (found.empty()) {
          count(device, &Tally::right);
          if (actual.faulted) count(device, &Tally::faulted);
        } else {
          report(seed, device, found, &kernel);
        }
      } catch (const DeviceError& error) {
        lose(seed, device, error.what());
      } catch (const std::exception& error) {
        if (std::string_view(error.what()).find("bytes of shared memory, and the limit") != std::string_view::npos) {
          count(device, &Tally::refused);
        } else {
          report(seed, device, error.what(), &kernel);
        }
      }
    }
  }

  template <class Action>
  void locked(const Action& action) {
    const std::lock_guard lock(mutex_);
    action();
  }

  void count(const std::string& device, int Tally::* field) {
    locked([&] { ++(tallies_[device].*field); });
  }

  void report(std::uint64_t seed, const std::string& device, std::string_view what, const GeneratedKernel* kernel) {
    const std::lock_guard lock(mutex_);
    ++tallies_[device].wrong;
    fmt::print("SAFETILE_FUZZ_SEED={} fails on {}: {}\n", seed, device, what);
    if (failing_.insert(seed).second && failing_.size() <= most_full_reports && kernel != nullptr) {
      fmt::print("{}\n", kernel->describe());
    }
    std::fflush(stdout);
  }

  // Every thread sees a dead context, so the blame lies with one of the kernels that were in flight.
  void lose(std::uint64_t seed, const std::string& device, std::string_view what) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(device_lost_, true)) return;
    if (std::ranges::count(launched_, seed) == 0) launched_.push_back(seed);
    failing_.insert(launched_.begin(), launched_.end());
    fmt::print("{} was lost on one of the seeds [{}], in the order of their launch: {}\n", device,
               fmt::join(launched_, " "), what);
    std::fflush(stdout);
  }

  const Campaign& campaign_;
  std::mutex mutex_;
  std::condition_variable finished_;
  int started_ = 0;
  int idle_ = 0;
  bool device_lost_ = false;
  std::set<std::uint64_t> running_;
  std::vector<std::uint64_t> launched_;
  std::set<std::uint64_t> failing_;
  std::map<std::string, Tally> tallies_;
};

}  // namespace

Findings run(const Campaign& campaign) { return Runner(campaign).run(); }

}  // namespace safetile::detail::fuzz
