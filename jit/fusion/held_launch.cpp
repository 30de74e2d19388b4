#include "jit/fusion/held_launch.hpp"

#include <safetile/element.hpp>

#include "jit/kernel_state.hpp"
#include "runtime/graph/graph_step.hpp"

namespace safetile::detail {

HeldLaunch::HeldLaunch(std::unique_ptr<Task> launch) : launch_(std::move(launch)) {
  set_queue(static_cast<Step&>(*launch_).chosen_stream());
}

LaunchArgument HeldLaunch::scalar(std::size_t index) const {
  const LaunchParts launch = parts();
  return launch.settings.is_in_graph ? launch.arguments[index] : LaunchArgument{.scalar = values_[index].scalar};
}

Step& HeldLaunch::release_to_run() {
  auto& launch = static_cast<Step&>(*launch_);
  launch.set_queue(chosen_stream());
  launch.lane = lane;
  return launch;
}

std::unique_ptr<Task> HeldLaunch::copy(const Rebinding& rebinding) const {
  std::unique_ptr<Task> launch = launch_->copy(rebinding);
  launch->set_queue(chosen_stream());
  return launch;
}

void HeldLaunch::prepare(Location where) {
  const LaunchParts launch = parts();
  const LaunchRules rules(launch.kernel->function(), launch.arguments, where);
  run_on(check_setting(launch, rules, chosen_device(), where), "launch");
  tiling_ = rules.infer_tiling(launch.settings.grid);
  values_.clear();
  footprints_.clear();
  for (const LaunchArgument& argument : launch.arguments) {
    const TensorData& tensor = argument.tensor;
    if (tensor.storage) {
      const int size = size_of(tensor.dtype);
      values_.push_back(
          {nullptr, tensor.layout.extents, tensor.layout.strides, static_cast<Bits>(chunk_length(argument))});
      footprints_.emplace_back(tensor.storage->nominal_data() + tensor.layout.offset * size, tensor.layout, size);
    } else {
      values_.push_back({.scalar = argument.param ? argument.param->load() : argument.scalar});
      footprints_.emplace_back();
    }
  }
  rules.check_disjoint(span_of(footprints_));
  launch.kernel->contract().enforce(launch.kernel->function(), {span_of(values_), tiling_.grid});
}

PerArgument<Claim> HeldLaunch::claims() const {
  const LaunchParts launch = parts();
  PerArgument<Claim> claims;
  for (std::size_t i = 0; i < footprints_.size() && ir::program_count(tiling_.grid) > 0; ++i) {
    if (!footprints_[i].is_empty())
      claims.push_back({launch.arguments[i].tensor.storage.get(), &footprints_[i], launch.kernel->use_of(i)});
  }
  return claims;
}

GraphStep HeldLaunch::describe_for_graph() const {
  const LaunchParts launch = parts();
  GraphStep step{.label = "requirements of " + launch.kernel->function().name,
                 .device = &device(),
                 .kernel = {nullptr, {values_.begin(), values_.end()}, tiling_.grid},
                 .function = &launch.kernel->function(),
                 .contract = &launch.kernel->contract()};
  for (int i = 0; i < std::ssize(launch.arguments); ++i) {
    if (launch.arguments[i].param) step.params.emplace_back(i, launch.arguments[i].param);
  }
  return step;
}

}  // namespace safetile::detail
