// st::unsafe::external: another library's work, as a step that declares what it reads and writes.
#include <fmt/core.h>
#include <safetile/detail/foreign.hpp>

#include <utility>

#include "ir/diagnostics.hpp"
#include "runtime/graph/rebinding.hpp"
#include "runtime/user_step.hpp"

namespace safetile::detail {
namespace {

class ExternalCall final : public UserStep {
 public:
  ExternalCall(std::string label, ExternalFunction function, std::span<LaunchArgument> arguments, std::vector<Use> uses)
      : UserStep(arguments, std::move(uses)), label_(std::move(label)), function_(std::move(function)) {}

  std::string name() const override { return fmt::format("the external call '{}'", label_); }
  bool has_side_effects() const override { return true; }
  std::unique_ptr<Task> copy(const Rebinding& rebinding) const override {
    std::vector<LaunchArgument> rebound = rebinding(arguments());
    return on_same_stream(std::make_unique<ExternalCall>(label_, function_, rebound, uses()));
  }

  void prepare(Location where) override {
    check_operands(fmt::format("external call '{}' at {}", label_, ir::to_string(where)));
  }

  void enqueue_on(Queue& queue, const std::shared_ptr<Outcome>& outcome) const override {
    std::vector<ExternalArray> arrays;
    for (const LaunchArgument& argument : arguments()) arrays.push_back({nullptr, argument.tensor.layout});
    for (const Operand& operand : operands()) arrays[operand.index].data = address_of(operand.tensor);
    queue.call_external([function = function_, arrays = std::move(arrays)](void* stream) {
      function.call(function.state.get(), stream, arrays.data());
    }, outcome);
  }

 private:
  std::string label_;
  ExternalFunction function_;
};

}  // namespace

TaskHandle make_external_call(std::string_view name, ExternalFunction function, std::span<LaunchArgument> arguments,
                              std::span<const ExternalUse> declared) {
  std::vector<Use> uses;
  for (const ExternalUse use : declared)
    uses.push_back(use == ExternalUse::read ? Use::read : use == ExternalUse::update ? Use::update : Use::overwrite);
  return TaskHandle(new ExternalCall(std::string(name), std::move(function), arguments, std::move(uses)));
}

}  // namespace safetile::detail
