// The two halves of a port, as C++.
#pragma once

#include "translate/lift/print/launch_plan.hpp"

namespace safetile::detail::port::lifter {

std::string print_kernel(const Kernel& kernel, const LaunchPlan& plan);
std::string print_host_function(const Kernel& kernel, const LaunchPlan& plan);

}  // namespace safetile::detail::port::lifter
