#include "runtime/host_stage.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <iterator>
#include <utility>

#include "ir/diagnostics.hpp"
#include "runtime/graph/graph_step.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/process.hpp"
#include "runtime/transfer.hpp"

namespace safetile::detail {

HostStage::HostStage(std::span<LaunchArgument> arguments, std::vector<Use> uses)
    : arguments_(std::make_move_iterator(arguments.begin()), std::make_move_iterator(arguments.end())),
      uses_(std::move(uses)) {}

void HostStage::prepare(Location where) {
  const std::string prefix = "on_host at " + ir::to_string(where);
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
    if (tensor.layout.size() > 0) operands_.push_back({i, tensor, footprint_of(tensor), {}});
  }
  if (found == nullptr) found = chosen_device();
  if (found == nullptr) throw DeviceError(prefix + ": with no tensor there is no device to infer; add .on(stream)");
  run_on(*found, prefix);
  check_disjoint(prefix);

  std::vector<HostArray> arrays(arguments_.size());
  for (Operand& operand : operands_) {
    const TensorData& tensor = operand.tensor;
    if (!tensor.storage->is_in_host_memory() || !tensor.layout.is_row_major()) {
      operand.staged = allocate_tensor(queue(), tensor.dtype, tensor.layout.shape(), Memory::pinned);
    }
    arrays[operand.index] = {address_of(operand.staged.storage ? operand.staged : tensor),
                             static_cast<std::size_t>(tensor.layout.size())};
  }
  body_ = bind(std::move(arrays), where);
}

void HostStage::check_disjoint(const std::string& prefix) const {
  for (const Operand& written : operands_) {
    if (uses_[written.index] == Use::read) continue;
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

PerArgument<Claim> HostStage::claims() const {
  PerArgument<Claim> claims;
  for (const Operand& operand : operands_) {
    claims.push_back({operand.tensor.storage.get(), &operand.footprint, uses_[operand.index]});
    if (operand.staged.storage) claims.push_back(claim_whole(operand.staged));
  }
  return claims;
}

void HostStage::enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const {
  const auto move = [&](const TensorData& target, const TensorData& source) {
    queue.copy(elements_of(target), elements_of(source), size_of(source.dtype), nullptr);
    ++counters.transfers;
  };
  for (const Operand& operand : operands_) {
    if (operand.staged.storage && uses_[operand.index] != Use::overwrite) move(operand.staged, operand.tensor);
  }
  queue.call(body_, outcome);
  for (const Operand& operand : operands_) {
    if (operand.staged.storage && uses_[operand.index] != Use::read) move(operand.tensor, operand.staged);
  }
}

GraphStep HostStage::describe_for_graph() const {
  GraphStep step{.label = name(), .task = this};
  for (const Operand& operand : operands_) step.uses.push_back({operand.tensor, uses_[operand.index]});
  return step;
}

namespace {

class FunctionStage final : public HostStage {
 public:
  FunctionStage(HostFunction function, std::span<LaunchArgument> arguments, std::vector<Use> uses)
      : HostStage(arguments, std::move(uses)), function_(std::move(function)) {}

  std::string name() const override { return "a host stage"; }
  bool has_side_effects() const override { return true; }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::vector<LaunchArgument> rebound = rebinding(arguments());
    return on_same_stream(std::make_unique<FunctionStage>(function_, rebound, uses()));
  }

 private:
  std::function<void()> bind(std::vector<HostArray> arrays, Location /*where*/) override {
    return [function = function_, arrays = std::move(arrays)] { function.call(function.state.get(), arrays.data()); };
  }

  HostFunction function_;
};

}  // namespace

TaskHandle make_host_stage(HostFunction function, std::span<LaunchArgument> arguments, std::span<const bool> written) {
  std::vector<Use> uses;
  for (const bool is_written : written) uses.push_back(is_written ? Use::update : Use::read);
  return TaskHandle(new FunctionStage(std::move(function), arguments, std::move(uses)));
}

}  // namespace safetile::detail
