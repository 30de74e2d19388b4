#include "runtime/step.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

namespace safetile::detail {

Pending Step::enqueue() {
  Queue& chosen = queue();
  return submit(chosen, span_of(claims()), may_fail(), [&](const auto& outcome) { enqueue_on(chosen, outcome); });
}

void Step::run_on(Backend& device, std::string_view what) {
  device.check_usable();
  if (stream_ && chosen_device() != &device) {
    throw DeviceError(
        fmt::format("{}: the tensor is on {}, but the stream is on {}", what, device.name(), chosen_device()->name()));
  }
  device_ = &device;
}

std::vector<TensorData> given_of(std::span<LaunchArgument> arguments) {
  std::vector<TensorData> given;
  for (LaunchArgument& argument : arguments) {
    if (argument.given) given.push_back(std::move(argument.tensor));
  }
  return given;
}

}  // namespace safetile::detail
