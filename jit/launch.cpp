// A launch: checks its arguments, finds the binary for them, and queues it.
#include <fmt/core.h>
#include <safetile/element.hpp>
#include <safetile/errors.hpp>
#include <safetile/param.hpp>

#include <iterator>
#include <optional>

#include "ir/diagnostics.hpp"
#include "jit/host_launch.hpp"
#include "jit/kernel_state.hpp"
#include "partition/launch_rules.hpp"
#include "runtime/graph/graph_step.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/process.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {
namespace {

class Launch final : public Step {
 public:
  Launch(std::shared_ptr<KernelState> kernel, std::span<LaunchArgument> arguments)
      : kernel_(std::move(kernel)),
        arguments_(std::make_move_iterator(arguments.data()),
                   std::make_move_iterator(arguments.data() + arguments.size())) {}

  std::string name() const override {
    return fmt::format("a launch of kernel '{}' ({})", kernel_->function().name,
                       ir::to_string(kernel_->function().location));
  }
  void set_options(const Options& options) override { options_ = options; }
  void set_grid(std::span<const Integer> grid) override {
    requested_grid_.emplace();
    for (const Integer extent : grid) requested_grid_->push_back(extent.value);
  }
  void drop_checks() override { checked_ = false; }

  void prepare(Location where) override {
    const LaunchRules rules(kernel_->function(), span_of(arguments_), where);
    rules.check_arguments();
    check_options(kernel_->function(), where, options_);
    run_on(find_device(rules), "launch");
    tiling_ = rules.infer_tiling(requested_grid_);
    locate_arguments();
    rules.check_disjoint(span_of(footprints_));
    kernel_->contract().enforce(kernel_->function(), invocation());
    if (ir::program_count(tiling_.grid) > 0) code_ = &kernel_->executable(device(), specialization());
  }

  // An empty grid touches nothing, and ends when the work before it does.
  PerArgument<Claim> claims() const override {
    PerArgument<Claim> claims;
    for (std::size_t i = 0; code_ != nullptr && i < arguments_.size(); ++i) {
      if (!footprints_[i].is_empty())
        claims.push_back({arguments_[i].tensor.storage.get(), &footprints_[i], kernel_->use_of(i)});
    }
    return claims;
  }
  bool may_fail() const override { return code_ != nullptr && (*code_)->may_fail(); }

  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override {
    if (code_ == nullptr) return;
    queue.launch(*code_, invocation(), outcome);
    counters.launches.fetch_add(1, std::memory_order_relaxed);
  }

  std::function<void()> as_function() const {
    if (code_ == nullptr) return [] {};
    return [code = *code_, values = values_, grid = tiling_.grid] {
      counters.launches.fetch_add(1, std::memory_order_relaxed);
      run_on_this_thread(*code, {span_of(values), grid});
    };
  }

  std::vector<TensorData> take_given() override { return given_of({arguments_.data(), arguments_.size()}); }

  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::vector<LaunchArgument> arguments = rebinding(span_of(arguments_));
    auto launch = std::make_unique<Launch>(kernel_, arguments);
    launch->options_ = options_;
    launch->checked_ = checked_;
    launch->requested_grid_ = requested_grid_;
    launch->is_in_graph_ = true;
    return on_same_stream(std::move(launch));
  }

  GraphStep describe_for_graph() const override {
    GraphStep step{.label = kernel_->function().name,
                   .device = &device(),
                   .kernel = {code_ != nullptr ? *code_ : nullptr, {values_.begin(), values_.end()}, tiling_.grid},
                   .function = &kernel_->function(),
                   .contract = &kernel_->contract()};
    for (int i = 0; i < std::ssize(arguments_); ++i) {
      if (arguments_[i].param) step.params.emplace_back(i, arguments_[i].param);
      if (code_ != nullptr && !footprints_[i].is_empty())
        step.uses.push_back({arguments_[i].tensor, kernel_->use_of(i)});
    }
    return step;
  }

 private:
  ir::Invocation invocation() const { return {span_of(values_), tiling_.grid}; }

  Backend& find_device(const LaunchRules& rules) const {
    Backend* device = chosen_device();
    std::optional<std::size_t> chooser;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Storage* const storage = arguments_[i].tensor.storage.get();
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

  void locate_arguments() {
    for (const LaunchArgument& argument : arguments_) {
      const TensorData& tensor = argument.tensor;
      if (tensor.storage) {
        values_.push_back({address_of(tensor), tensor.layout.extents, tensor.layout.strides});
        footprints_.emplace_back(address_of(tensor), tensor.layout, size_of(tensor.dtype));
      } else {
        values_.push_back({.scalar = argument.param ? argument.param->load() : argument.scalar});
        footprints_.emplace_back();
      }
    }
  }

  ir::Specialization specialization() const {
    ir::Specialization facts{.arguments = std::vector<ir::ArgumentFacts>(values_.size()),
                             .narrow = ir::program_count(tiling_.grid) <= ir::narrow_limit,
                             .grid_rank = static_cast<std::int8_t>(tiling_.rank),
                             .checked = checked_,
                             .options = options_};
    facts.starts_early = is_in_graph_ && ir::program_count(tiling_.grid) <= device().most_early_programs();
    if (kernel_->has_mma() && device().has_clusters()) facts.even_grid_axes = ir::even_axes(tiling_.grid);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Parameter& parameter = kernel_->function().parameters[i];
      facts.narrow = facts.narrow && ir::is_narrow(parameter, values_[i]);
      facts.arguments[i] = ir::describe_argument(parameter, values_[i]);
      PartitionMap& map = facts.arguments[i].partition = arguments_[i].partition;
      // One program owns all of a dyn axis, so cyclic and blocked are the same there.
      for (int axis = 0; axis < parameter.rank; ++axis) {
        if (parameter.extents[axis] == dyn) map.cyclic_axes &= ~(1U << axis);
      }
    }
    return facts;
  }

  std::shared_ptr<KernelState> kernel_;
  PerArgument<LaunchArgument> arguments_;
  Options options_;
  bool checked_ = true;
  bool is_in_graph_ = false;
  std::optional<std::vector<std::int64_t>> requested_grid_;

  // Set by prepare.
  Tiling tiling_;
  PerArgument<ir::Argument> values_;
  PerArgument<Footprint> footprints_;
  const std::shared_ptr<const Executable>* code_ = nullptr;
};

}  // namespace

std::unique_ptr<Task> launch_of(std::shared_ptr<KernelState> kernel, std::span<LaunchArgument> arguments) {
  return std::make_unique<Launch>(std::move(kernel), arguments);
}

std::function<void()> bind_on_host(Task& launch, Location where) {
  launch.prepare(where);
  return static_cast<Launch&>(launch).as_function();
}

TaskHandle make_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments) {
  try {
    return TaskHandle(new Launch(kernel.state(), arguments));
  } catch (Error& refusal) {
    Access::data(refusal) = std::make_shared<std::vector<TensorData>>(given_of(arguments));
    throw;
  }
}

}  // namespace safetile::detail
