#pragma once

#include "jit/host_launch.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {

/// A launch inside st::fuse. Preparing it makes all of the launch's checks, so a fused pipeline is refused where the
/// plain one is, but compiles nothing and gives no temporary any memory. It never runs.
class HeldLaunch final : public Step {
 public:
  explicit HeldLaunch(std::unique_ptr<Task> launch);

  LaunchParts parts() const { return *parts_of(*launch_); }
  /// These three need `prepare`.
  const Tiling& tiling() const { return tiling_; }
  /// An argument that is a Scalar, with the value that was checked unless a graph is to read it anew.
  LaunchArgument scalar(std::size_t index) const;
  /// The launch itself, on this one's stream and lane.
  Step& release_to_run();

  std::string name() const override { return launch_->name(); }
  void set_options(const Options& options) override { launch_->set_options(options); }
  void set_grid(const GridRequest& grid) override { launch_->set_grid(grid); }
  void drop_checks() override { launch_->drop_checks(); }
  void for_each_tensor(const TensorVisitor& visit) const override { launch_->for_each_tensor(visit); }
  void trace_needs(Temporaries& needed) override { launch_->trace_needs(needed); }
  std::vector<TensorData> take_given() override { return launch_->take_given(); }
  /// A plain launch, which the copy of the pipeline holds anew.
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override;

  void prepare(Location where) override;
  PerArgument<Claim> claims() const override;
  void enqueue_on(Queue& /*queue*/, const std::shared_ptr<Outcome>& /*outcome*/) const override {}
  /// A node with no code, through which a replay checks the kernel's `require`s against new Params.
  GraphStep describe_for_graph() const override;

 private:
  std::unique_ptr<Task> launch_;

  // Set by prepare.
  Tiling tiling_;
  PerArgument<ir::Argument> values_;
  PerArgument<Footprint> footprints_;
};

}  // namespace safetile::detail
