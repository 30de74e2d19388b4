// Keeps a crash or a hang in one step from ending the others.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

namespace safetile::detail::port {

struct StepLimits {
  double seconds = 0;  ///< Of processor time. Zero is no limit, here and below.
  std::int64_t memory_mib = 0;
};

/// Its message goes on from a subject, as in "crashed (Segmentation fault)".
struct StepFailed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives what `work` returns in a child process. Throws `StepFailed` if it throws, crashes or meets a limit.
std::string isolated(const std::function<std::string()>& work, const StepLimits& limits);

/// In such a child, ends its limit on time.
void end_time_limit();

}  // namespace safetile::detail::port
