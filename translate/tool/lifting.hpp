// Runs the lifter in a process of its own.
#pragma once

#include <variant>

#include "translate/parse/parse.hpp"
#include "translate/tool/isolation.hpp"

namespace safetile::detail::port {

/// A crash or a hang comes back as a refusal.
std::variant<Port, Refusal> lift_in_isolation(const Kernel& kernel, const LiftOptions& options,
                                              const StepLimits& limits);

}  // namespace safetile::detail::port
