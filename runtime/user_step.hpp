#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "runtime/step.hpp"

namespace safetile::detail {

/// A step that runs the user's own code on tensors that it declares: a host stage, or an external call.
class UserStep : public Step {
 public:
  PerArgument<Claim> claims() const override;
  bool may_fail() const override { return true; }
  std::vector<TensorData> take_given() override { return given_of(arguments_); }
  void for_each_tensor(const TensorVisitor& visit) const override { visit_tensors(arguments_, visit); }
  GraphStep describe_for_graph() const override;

 protected:
  /// An argument that has elements.
  struct Operand {
    std::size_t index;
    TensorData tensor;
    Footprint footprint;
    Use use;
  };

  /// Moves from `arguments`. Those with no type are not tensors, and their `uses` mean nothing.
  UserStep(std::span<LaunchArgument> arguments, std::vector<Use> uses);

  /// For prepare: finds the device and the operands, and refuses a written one that overlaps any. Messages start with
  /// `prefix`.
  void check_operands(const std::string& prefix);

  const std::vector<LaunchArgument>& arguments() const { return arguments_; }
  const std::vector<Use>& uses() const { return uses_; }
  const std::vector<Operand>& operands() const { return operands_; }
  /// Takes back the promise to overwrite any argument.
  void keep_old_elements() { std::ranges::replace(uses_, Use::overwrite, Use::update); }

 private:
  void check_disjoint(const std::string& prefix) const;

  std::vector<LaunchArgument> arguments_;
  std::vector<Use> uses_;
  std::vector<Operand> operands_;
};

}  // namespace safetile::detail
