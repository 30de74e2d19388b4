#pragma once

#include <safetile/detail/host_call.hpp>

#include <functional>
#include <vector>

#include "runtime/user_step.hpp"

namespace safetile::detail {

/// Code that the host runs in a queue's order. It sees each tensor packed, in host memory: the tensor's own, where
/// that is so already, or else a pinned copy that the queue makes before, and copies back after if it is written.
class HostStage : public UserStep {
 public:
  void prepare(Location where) override;
  PerArgument<Claim> claims() const override;
  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override;

 protected:
  using UserStep::UserStep;

  /// The code to run. `arrays` has an entry for each argument, and their addresses last as long as the stage.
  virtual std::function<void()> bind(std::vector<HostArray> arrays, Location where) = 0;

 private:
  struct Staged {
    const Operand* operand;
    TensorData copy;
  };

  // Set by prepare.
  std::vector<Staged> staged_;
  std::function<void()> body_;
};

}  // namespace safetile::detail
