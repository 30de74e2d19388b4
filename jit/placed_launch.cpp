// A launch whose partitions take their position from data: the steps that check the data, and then an ordinary launch
// of the kernel that ir::with_placements makes.
#include <fmt/core.h>
#include <safetile/detail/positions.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include "ir/diagnostics.hpp"
#include "jit/host_launch.hpp"
#include "jit/kernel_state.hpp"
#include "jit/placement_checks.hpp"
#include "partition/placement_rules.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/hand_back.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {
namespace {

class PlacedLaunch final : public Task {
 public:
  PlacedLaunch(std::shared_ptr<KernelState> kernel, std::span<LaunchArgument> arguments,
               std::span<const Positions> positions)
      : kernel_(std::move(kernel)),
        arguments_(std::make_move_iterator(arguments.begin()), std::make_move_iterator(arguments.end())),
        positions_(positions.begin(), positions.end()) {}

  std::string name() const override {
    return fmt::format("a launch of kernel '{}' ({})", kernel_->function().name,
                       ir::to_string(kernel_->function().location));
  }
  void set_options(const Options& options) override { settings_.options = options; }
  void set_grid(const GridRequest& grid) override { settings_.grid = grid; }
  void set_queue(std::shared_ptr<Queue> queue) override { settings_.stream = std::move(queue); }
  // Data decides which of the kernel's own indices are inside, so its author cannot vouch for them.
  void drop_checks() override {}

  void for_each_tensor(const TensorVisitor& visit) const override {
    visit_tensors(arguments_, visit);
    for (const Positions& positions : positions_) visit_tensors({&positions.source, 1}, visit);
  }

  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::vector<LaunchArgument> arguments = rebinding(arguments_);
    auto copied = std::make_unique<PlacedLaunch>(kernel_, arguments, positions_);
    for (Positions& positions : copied->positions_) positions.source.tensor = rebinding(positions.source.tensor);
    copied->settings_ = settings_;
    copied->settings_.is_in_graph = !rebinding.is_for_trial();
    return copied;
  }

  // The kernel goes first, so that a refusal names it and not one of the checks.
  void prepare(Location where) override {
    make_steps(where);
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) (*step)->prepare(where);
  }

  void list_steps(std::vector<Step*>& steps) override {
    make_steps({});
    for (const auto& step : steps_) step->list_steps(steps);
  }

  Pending enqueue() override {
    if (steps_.size() == 1) return steps_.front()->enqueue();
    Pending all{.is_sequence = true};
    for (const auto& step : steps_) all.steps.push_back(step->enqueue());
    return all;
  }

  std::vector<TensorData> take_given() override { return given_of(arguments_); }

 private:
  struct Settings {
    Options options;
    std::optional<GridRequest> grid;
    std::shared_ptr<Queue> stream;
    bool is_in_graph = false;
  };

  Queue& queue_for(const TensorData& tensor) const {
    Backend& device = tensor.storage->backend();
    device.check_usable();
    return settings_.stream && &settings_.stream->backend() == &device ? *settings_.stream : device.default_queue();
  }

  /// The least extent among the Muts that share a table.
  std::int64_t limit_for(const std::vector<Parameter>& parameters, int source) const {
    std::int64_t limit = max_extent;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const Placement& placement = parameters[i].placement;
      if (placement.source == source) limit = std::min(limit, arguments_[i].tensor.layout.extents[placement.axis]);
    }
    return limit;
  }

  PlacementCheck check_for(const std::vector<Parameter>& parameters, std::size_t mut) const {
    const Placement& placement = parameters[mut].placement;
    const TensorData& owned = arguments_[mut].tensor;
    const TensorData& source = positions_[mut].source.tensor;
    const std::int64_t limit = limit_for(parameters, placement.source);
    switch (placement.kind) {
      case PlacementKind::window:
        return {owned.with(Layout::row_major(std::array{positions_[mut].length, std::int64_t{0}}))};
      case PlacementKind::indices: return check_indices(queue_for(owned), source, limit);
      case PlacementKind::segments: return check_segments(queue_for(owned), source, limit);
      default: return check_segment_tiles(queue_for(owned), source, limit, parameters[mut].extents[placement.axis]);
    }
  }

  LaunchArgument source_of(std::size_t mut) const {
    LaunchArgument source = positions_[mut].source;
    if (positions_[mut].kind == PlacementKind::window && positions_[mut].is_tensor)
      source.tensor.layout = source.tensor.layout.reshape(std::array{std::int64_t{1}});
    return source;
  }

  void make_steps(Location where) {
    if (!steps_.empty()) return;
    const std::vector<Parameter> parameters = place_parameters(kernel_->function(), arguments_, positions_, where);
    std::vector<std::unique_ptr<Task>> steps;
    std::vector<LaunchArgument> arguments = arguments_;
    for (std::size_t mut = 0; mut < arguments_.size(); ++mut) {
      arguments[mut].given = false;
      if (parameters[mut].placement.source != std::ssize(arguments)) continue;
      PlacementCheck check = check_for(parameters, mut);
      std::ranges::move(check.steps, std::back_inserter(steps));
      // The kernel takes the source even if it reads only the table, so that overlap and poison count it.
      arguments.push_back(source_of(mut));
      arguments.push_back({.tensor = std::move(check.table)});
    }
    Task& launch = *steps.emplace_back(launch_of(kernel_->placed(parameters), arguments));
    launch.set_options(settings_.options);
    if (settings_.grid) launch.set_grid(*settings_.grid);
    for (std::unique_ptr<Task>& step : steps) {
      step->set_queue(settings_.stream);
      if (settings_.is_in_graph) step = step->copy({});
    }
    steps_ = std::move(steps);
  }

  std::shared_ptr<KernelState> kernel_;
  std::vector<LaunchArgument> arguments_;
  std::vector<Positions> positions_;
  Settings settings_;
  std::vector<std::unique_ptr<Task>> steps_;
};

}  // namespace

TaskHandle make_placed_launch(const KernelBase& kernel, std::span<LaunchArgument> arguments,
                              std::span<const Positions> positions) {
  try {
    return TaskHandle(new PlacedLaunch(kernel.state(), arguments, positions));
  } catch (Error& refusal) {
    hand_back_unmade(refusal, given_of(arguments));
    throw;
  }
}

}  // namespace safetile::detail
