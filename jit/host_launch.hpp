#pragma once

#include <safetile/detail/task.hpp>

#include <functional>
#include <optional>

#include "jit/prepared_launch.hpp"
#include "runtime/task.hpp"

namespace safetile::detail {

class KernelState;

/// What a launch was given. It lasts as long as the launch.
struct LaunchParts {
  const std::shared_ptr<KernelState>& kernel;
  std::span<const LaunchArgument> arguments;
  const LaunchSettings& settings;
};

/// Nothing for any other task, a launch with a window, at or segments included.
std::optional<LaunchParts> parts_of(const Task& task);
/// Checks a launch's arguments, options and devices, and gives the one device. `device` is its stream's, or null.
Backend& check_setting(const LaunchParts& launch, const LaunchRules& rules, Backend* device, Location where);

/// Moves from `arguments`.
std::unique_ptr<Task> launch_of(const std::shared_ptr<KernelState>& kernel, std::span<LaunchArgument> arguments);
/// Prepares a launch on a host device, and returns a function that runs it on the calling thread, in no queue.
std::function<void()> bind_on_host(Task& launch, Location where);

}  // namespace safetile::detail
