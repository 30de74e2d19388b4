#include "runtime/step.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

namespace safetile::detail {

Pending Step::enqueue() {
  Queue& chosen = queue();
  return submit(chosen, span_of(claims()), may_fail(), [&](const auto& outcome) { enqueue_on(chosen, outcome); });
}

void Step::refuse_foreign_capture(std::string_view remedy) const {
  if (stream_ && stream_->for_next_step().is_capturing())
    throw DeviceError(fmt::format("{} cannot join a graph that another library is capturing; {}", name(), remedy));
}

void Step::refuse_stream(const Backend& device, std::string_view what) const {
  throw DeviceError(
      fmt::format("{}: the tensor is on {}, but the stream is on {}", what, device.name(), chosen_device()->name()));
}

}  // namespace safetile::detail
