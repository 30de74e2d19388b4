#pragma once

#include <safetile/detail/task.hpp>

#include <functional>

#include "runtime/task.hpp"

namespace safetile::detail {

class KernelState;

/// Moves from `arguments`.
std::unique_ptr<Task> launch_of(const std::shared_ptr<KernelState>& kernel, std::span<LaunchArgument> arguments);
/// Prepares a launch on a host device, and returns a function that runs it on the calling thread, in no queue.
std::function<void()> bind_on_host(Task& launch, Location where);

}  // namespace safetile::detail
