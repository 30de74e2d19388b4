#include "runtime/user_step.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <iterator>
#include <utility>

#include "runtime/graph/graph_step.hpp"

namespace safetile::detail {

UserStep::UserStep(std::span<LaunchArgument> arguments, std::vector<Use> uses)
    : arguments_(std::make_move_iterator(arguments.begin()), std::make_move_iterator(arguments.end())),
      uses_(std::move(uses)) {}

void UserStep::check_operands(const std::string& prefix) {
  Backend* found = nullptr;
  operands_.clear();
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const TensorData& tensor = arguments_[i].tensor;
    if (tensor.dtype == DType::none) continue;
    if (!tensor.storage) {
      throw OwnershipError(fmt::format(
          "{}: argument {} was moved from; if an operation was given it, use the tensor that its result hands back",
          prefix, i));
    }
    if (found != nullptr && found != &tensor.storage->backend()) {
      throw DeviceError(fmt::format("{}: argument {} is on {}, but an earlier one is on {}; copy it with .to(device)",
                                    prefix, i, tensor.storage->backend().name(), found->name()));
    }
    found = &tensor.storage->backend();
    if (tensor.layout.size() > 0) operands_.push_back({i, tensor, footprint_of(tensor), uses_[i]});
  }
  if (found == nullptr) found = known_device();
  if (found == nullptr) throw DeviceError(prefix + ": with no tensor there is no device to infer; add .on(stream)");
  run_on(*found, prefix);
  check_disjoint(prefix);
}

void UserStep::check_disjoint(const std::string& prefix) const {
  for (const Operand& written : operands_) {
    if (written.use == Use::read) continue;
    if (written.footprint.overlaps_itself()) {
      throw OwnershipError(
          fmt::format("{}: argument {} is written and overlaps itself, as a broadcast view does; write to its clone()",
                      prefix, written.index));
    }
    for (const Operand& other : operands_) {
      if (&other == &written || !written.footprint.overlaps(other.footprint)) continue;
      throw OwnershipError(
          fmt::format("{}: argument {} is written and overlaps argument {}; pass disjoint views or a clone()", prefix,
                      written.index, other.index));
    }
  }
}

PerArgument<Claim> UserStep::claims() const {
  PerArgument<Claim> claims;
  for (const Operand& operand : operands_)
    claims.push_back({operand.tensor.storage.get(), &operand.footprint, operand.use});
  return claims;
}

GraphStep UserStep::describe_for_graph() const {
  GraphStep step{.label = name(), .task = this};
  for (const Operand& operand : operands_) step.uses.push_back({operand.tensor, operand.use});
  return step;
}

}  // namespace safetile::detail
