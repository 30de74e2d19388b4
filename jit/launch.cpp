// A launch: checks its arguments, finds the binary for them, and queues it.
#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <functional>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>

#include "ir/diagnostics.hpp"
#include "jit/host_launch.hpp"
#include "jit/kernel_state.hpp"
#include "jit/prepared_launch.hpp"
#include "partition/launch_rules.hpp"
#include "runtime/graph/graph_step.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/hand_back.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/process.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {
namespace {

/// The writer that moves from `arguments`, which must outlive it.
ArgumentWriter moving(const std::span<LaunchArgument>& arguments) {
  const auto write = [](const void* source, void* room) {
    const auto& moved = *static_cast<const std::span<LaunchArgument>*>(source);
    std::uninitialized_move(moved.begin(), moved.end(), static_cast<LaunchArgument*>(room));
  };
  return {arguments.size(), write, &arguments};
}

/// Its arguments lie after it, in the same allocation.
class Launch final : public Step {
 public:
  /// It needs a kernel before anything but `take_given`.
  static std::unique_ptr<Launch> make(const ArgumentWriter& arguments) {
    return std::unique_ptr<Launch>(new (arguments) Launch(arguments));
  }
  ~Launch() override { std::destroy(arguments_.begin(), arguments_.end()); }

  static void* operator new(std::size_t bytes, const ArgumentWriter& arguments) {
    return ::operator new(bytes + arguments.count * sizeof(LaunchArgument));
  }
  static void operator delete(void* launch, const ArgumentWriter& /*arguments*/) { ::operator delete(launch); }
  // NOLINTNEXTLINE(misc-new-delete-overloads): the global one would be told the wrong size.
  static void operator delete(void* launch) { ::operator delete(launch); }

  void set_kernel(const std::shared_ptr<KernelState>& kernel) { kernel_ = kernel; }

  LaunchParts parts() const { return {kernel_, arguments(), settings_}; }

  std::string name() const override {
    return fmt::format("a launch of kernel '{}' ({})", kernel_->function().name,
                       ir::to_string(kernel_->function().location));
  }
  void set_options(const Options& options) override { settings_.options = options; }
  void set_grid(const GridRequest& grid) override { settings_.grid = grid; }
  void drop_checks() override { settings_.checked = false; }

  // A check is left out only if the last launch passed it, and nothing that it reads has changed.
  void prepare(Location where) override {
    // A graph would keep its loan for as long as it lives.
    prepared_ = settings_.is_in_graph ? RecentLaunches::blank() : kernel_->recent_launches().borrow(arguments());
    PreparedLaunch& launch = *prepared_;
    settings_.stream_device = chosen_device();
    const LaunchChanges changes = launch.update(settings_, arguments());
    if (!changes.form) run_on(*launch.device, "launch");
    if (changes.addresses || changes.scalars) check_changes(launch, changes, where);
    launch.accept();
  }
  [[gnu::flatten]] Pending run(Location where) override { return run_phases(*this, where); }

  PerArgument<Claim> claims() const override { return prepared_->claims; }
  bool may_fail() const override { return prepared_->code != nullptr && (*prepared_->code)->may_fail(); }

  // As Step's, but with no copy of the claims.
  Pending enqueue() override {
    Queue& chosen = queue();
    return submit(chosen, span_of(prepared_->claims), may_fail(),
                  [&](const auto& outcome) { enqueue_on(chosen, outcome); });
  }

  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override {
    if (prepared_->code == nullptr) return;
    queue.launch(*prepared_->code, prepared_->invocation(), outcome);
    queue.backend().count_launches(1);
  }

  std::function<void()> as_function() const {
    if (prepared_->code == nullptr) return [] {};
    std::vector<ir::Argument> values(prepared_->values.begin(), prepared_->values.end());
    return [code = *prepared_->code, values = std::move(values), grid = prepared_->tiling.grid] {
      counters.launches.fetch_add(1, std::memory_order_relaxed);
      run_on_this_thread(*code, {values, grid});
    };
  }

  std::vector<TensorData> take_given() override { return given_of(arguments_); }

  void for_each_tensor(const TensorVisitor& visit) const override { visit_tensors(arguments_, visit); }

  void trace_needs(Temporaries& needed) override {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const TensorData& tensor = arguments_[i].tensor;
      if (!tensor.storage || !tensor.storage->is_temporary()) continue;
      if (kernel_->use_of(i) != Use::overwrite) {
        needed.insert(tensor.storage.get());
      } else if (tensor.layout.size() * size_of(tensor.dtype) == tensor.storage->bytes()) {
        needed.erase(tensor.storage.get());
      }
    }
  }

  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::vector<LaunchArgument> arguments = rebinding(this->arguments());
    auto launch = make(moving(arguments));
    launch->set_kernel(kernel_);
    launch->settings_ = settings_;
    launch->settings_.is_in_graph = !rebinding.is_for_trial();
    // The author vouched for the real values, and a trial may see others.
    if (rebinding.is_for_trial()) launch->settings_.checked = true;
    return on_same_stream(std::move(launch));
  }

  GraphStep describe_for_graph() const override {
    const PreparedLaunch& launch = *prepared_;
    GraphStep step{.label = kernel_->function().name,
                   .device = &device(),
                   .kernel = {launch.code != nullptr ? *launch.code : nullptr,
                              {launch.values.begin(), launch.values.end()},
                              launch.tiling.grid},
                   .function = &kernel_->function(),
                   .contract = &kernel_->contract(),
                   .source = kernel_,
                   .specialization = launch.specialization};
    for (int i = 0; i < std::ssize(arguments_); ++i) {
      if (arguments_[i].param) step.params.emplace_back(i, arguments_[i].param);
      if (launch.code != nullptr && !launch.footprints[i].is_empty())
        step.uses.push_back({arguments_[i].tensor, kernel_->use_of(i)});
    }
    return step;
  }

 private:
  explicit Launch(const ArgumentWriter& arguments) {
    static_assert(alignof(Launch) >= alignof(LaunchArgument));
    void* const room = this + 1;
    arguments.write(arguments.source, room);
    arguments_ = {static_cast<LaunchArgument*>(room), arguments.count};
  }

  std::span<const LaunchArgument> arguments() const { return arguments_; }

  // Out of line, so that a repeated launch runs through few cache lines: the driver's call evicts them all.
  [[gnu::noinline]] void check_changes(PreparedLaunch& launch, LaunchChanges changes, Location where) {
    const LaunchRules rules(kernel_->function(), arguments(), where);
    if (changes.form) check_form(launch, rules, where);
    if (changes.addresses) rules.check_disjoint(span_of(launch.footprints));
    if (changes.scalars) kernel_->contract().enforce(kernel_->function(), launch.invocation());
    if (changes.form && ir::program_count(launch.tiling.grid) > 0) find_code_and_claims(launch, rules);
  }

  void check_form(PreparedLaunch& launch, const LaunchRules& rules, Location where) {
    launch.device = &check_setting(parts(), rules, chosen_device(), where);
    run_on(*launch.device, "launch");
    launch.tiling = rules.infer_tiling(settings_.grid);
    launch.reset(settings_, arguments());
  }

  void find_code_and_claims(PreparedLaunch& launch, const LaunchRules& rules) const {
    specialize(launch, rules);
    launch.code = &kernel_->executable(device(), launch.specialization);
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (!launch.footprints[i].is_empty())
        launch.claims.push_back({arguments_[i].tensor.storage.get(), &launch.footprints[i], kernel_->use_of(i)});
    }
  }

  // A cluster takes about a microsecond longer to start and end, which one wave over cached data does not win back.
  bool gains_by_clusters(const PreparedLaunch& launch, std::int64_t programs) const {
    constexpr double few_bytes = 24 << 20;
    if (settings_.options.cluster != 0 || programs > device().processors()) return true;
    double bytes = 0;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Parameter& parameter = kernel_->function().parameters[i];
      if (parameter.kind != ParameterKind::ref) continue;
      const auto& extents = launch.values[i].extents;
      bytes += std::accumulate(extents.begin(), extents.begin() + parameter.rank,
                               static_cast<double>(size_of(parameter.dtype)), std::multiplies{});
    }
    return bytes > few_bytes;
  }

  void specialize(PreparedLaunch& launch, const LaunchRules& rules) const {
    const std::int64_t programs = ir::program_count(launch.tiling.grid);
    ir::Specialization& facts = launch.specialization;
    facts = {.arguments = std::move(facts.arguments),
             .narrow = programs <= ir::narrow_limit,
             .grid_rank = static_cast<std::int8_t>(launch.tiling.rank),
             .checked = settings_.checked,
             .starts_early = settings_.is_in_graph && programs <= device().most_early_programs(),
             .options = settings_.options};
    if (kernel_->has_mma() && device().has_clusters() && gains_by_clusters(launch, programs))
      facts.even_grid_axes = ir::even_axes(launch.tiling.grid);
    facts.arguments.resize(arguments_.size());
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Parameter& parameter = kernel_->function().parameters[i];
      facts.narrow = facts.narrow && ir::is_narrow(parameter, launch.values[i]);
      facts.arguments[i] = ir::describe_argument(parameter, launch.values[i]);
      if (parameter.kind != ParameterKind::mut) continue;
      facts.narrow = facts.narrow && rules.starts_tiles_below(i, launch.tiling, ir::narrow_limit);
      facts.arguments[i].has_spare_programs = rules.has_spare_programs(i, launch.tiling);
      PartitionMap& map = facts.arguments[i].partition = arguments_[i].partition;
      // One program owns all of such an axis, so cyclic and blocked are the same there.
      for (int axis = 0; axis < parameter.rank; ++axis) {
        if (parameter.extents[axis] == dyn || map.grid_axis[axis] < 0) map.cyclic_axes &= ~(1U << axis);
      }
    }
    if (device().shared_bytes() > 0) specialize_for_lanes(launch, programs);
  }

  // What lets a GPU number its threads in 32 bits, and join their neighbouring accesses.
  void specialize_for_lanes(PreparedLaunch& launch, std::int64_t programs) const {
    const std::optional<std::int64_t> few = kernel_->few_programs(settings_.options.warps);
    if (!few) return;
    if (programs <= *few) launch.specialization.most_programs = *few;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      // A graph gives a Param new values and keeps its binary.
      if (!kernel_->is_stride(i) || arguments_[i].param) continue;
      launch.specialization.arguments[i].scalar_divisor = ir::stride_class(launch.values[i].scalar);
      launch.depend_on_stride(i);
    }
  }

  std::shared_ptr<KernelState> kernel_;
  std::span<LaunchArgument> arguments_;
  LaunchSettings settings_;
  RecentLaunches::Loan prepared_;  // After the kernel, so that it ends first.
};

}  // namespace

std::unique_ptr<Task> launch_of(const std::shared_ptr<KernelState>& kernel, std::span<LaunchArgument> arguments) {
  auto launch = Launch::make(moving(arguments));
  launch->set_kernel(kernel);
  return launch;
}

std::optional<LaunchParts> parts_of(const Task& task) {
  const auto* const launch = dynamic_cast<const Launch*>(&task);
  return launch != nullptr ? std::optional(launch->parts()) : std::nullopt;
}

Backend& check_setting(const LaunchParts& launch, const LaunchRules& rules, Backend* device, Location where) {
  rules.check_arguments();
  check_options(launch.kernel->function(), where, launch.settings.options);
  std::optional<std::size_t> chooser;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const Storage* const storage = launch.arguments[i].tensor.storage.get();
    if (storage == nullptr || &storage->backend() == device) continue;
    if (device != nullptr) {
      throw DeviceError(rules.message(fmt::format(
          "{} is on {}, but {} is on {}; copy it there with .to(device)", rules.argument_name(i),
          storage->backend().name(), chooser ? rules.argument_name(*chooser) : "the stream", device->name())));
    }
    device = &storage->backend();
    chooser = i;
  }
  if (device == nullptr)
    throw DeviceError(rules.message("with no tensor there is no device to infer; add .on(stream)"));
  return *device;
}

std::function<void()> bind_on_host(Task& launch, Location where) {
  launch.prepare(where);
  return static_cast<Launch&>(launch).as_function();
}

TaskHandle make_launch(const KernelBase& kernel, const ArgumentWriter& arguments) {
  auto launch = Launch::make(arguments);
  try {
    launch->set_kernel(kernel.state());
  } catch (Error& refusal) {
    hand_back_unmade(refusal, launch->take_given());
    throw;
  }
  return TaskHandle(launch.release());
}

TaskHandle make_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments) {
  return make_launch(kernel, moving(arguments));
}

}  // namespace safetile::detail
