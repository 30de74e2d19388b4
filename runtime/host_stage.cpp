#include "runtime/host_stage.hpp"

#include <utility>

#include "ir/diagnostics.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/process.hpp"
#include "runtime/transfer.hpp"

namespace safetile::detail {

void HostStage::prepare(Location where) {
  check_operands("on_host at " + ir::to_string(where));
  refuse_foreign_capture("run it before or after");
  std::vector<HostArray> arrays(arguments().size());
  staged_.clear();
  for (const Operand& operand : operands()) {
    const TensorData* seen = &operand.tensor;
    if (!seen->storage->is_in_host_memory() || !seen->layout.is_row_major()) {
      staged_.push_back({&operand, allocate_tensor(queue(), seen->dtype, seen->layout.shape(), Memory::pinned)});
      seen = &staged_.back().copy;
    }
    arrays[operand.index] = {address_of(*seen), static_cast<std::size_t>(seen->layout.size())};
  }
  body_ = bind(std::move(arrays), where);
}

PerArgument<Claim> HostStage::claims() const {
  PerArgument<Claim> claims = UserStep::claims();
  for (const Staged& staged : staged_) claims.push_back(claim_whole(staged.copy));
  return claims;
}

void HostStage::enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const {
  const auto move = [&](const TensorData& target, const TensorData& source) {
    queue.copy(elements_of(target), elements_of(source), size_of(source.dtype), nullptr);
    ++counters.transfers;
  };
  for (const auto& [operand, packed] : staged_) {
    if (operand->use != Use::overwrite) move(packed, operand->tensor);
  }
  queue.call(body_, outcome);
  for (const auto& [operand, packed] : staged_) {
    if (operand->use != Use::read) move(operand->tensor, packed);
  }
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
