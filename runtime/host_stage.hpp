#pragma once

#include <safetile/detail/host_call.hpp>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "runtime/step.hpp"

namespace safetile::detail {

/// Code that the host runs in a queue's order. It sees each tensor packed, in host memory: the tensor's own, where
/// that is so already, or else a pinned copy that the queue makes before, and copies back after if it is written.
class HostStage : public Step {
 public:
  void prepare(Location where) override;
  PerArgument<Claim> claims() const override;
  bool may_fail() const override { return true; }
  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override;
  std::vector<TensorData> take_given() override { return given_of(arguments_); }
  void for_each_tensor(const TensorVisitor& visit) const override { visit_tensors(arguments_, visit); }
  GraphStep describe_for_graph() const override;

 protected:
  /// Moves from `arguments`. Those with no type are not tensors, and have no `uses`.
  HostStage(std::span<LaunchArgument> arguments, std::vector<Use> uses);

  /// The code to run. `arrays` has an entry for each argument, and their addresses last as long as the stage.
  virtual std::function<void()> bind(std::vector<HostArray> arrays, Location where) = 0;

  const std::vector<LaunchArgument>& arguments() const { return arguments_; }
  const std::vector<Use>& uses() const { return uses_; }
  /// Takes back the promise to overwrite any argument.
  void keep_old_elements() { std::ranges::replace(uses_, Use::overwrite, Use::update); }

 private:
  struct Operand {
    std::size_t index;
    TensorData tensor;
    Footprint footprint;
    TensorData staged;  // No storage if the tensor is used in place.
  };

  void check_disjoint(const std::string& prefix) const;

  std::vector<LaunchArgument> arguments_;
  std::vector<Use> uses_;

  // Set by prepare.
  std::vector<Operand> operands_;  // The tensors that have elements.
  std::function<void()> body_;
};

}  // namespace safetile::detail
