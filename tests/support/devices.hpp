// The devices that the kernel tests run on.
#pragma once

#include <safetile/device.hpp>

#include <vector>

namespace safetile::test {

/// The one that SAFETILE_DEVICE names, or else every device present and the simulators.
const std::vector<Device>& devices();

/// Whether SAFETILE_FULL asks for the long sweeps.
bool is_full_run();

/// The number in an environment variable, or `otherwise` if that is unset or empty.
int setting(const char* name, int otherwise);

/// A real NVIDIA GPU, which has time for shapes that fill it.
inline bool is_cuda(const Device& device) { return device.name().starts_with("cuda"); }

}  // namespace safetile::test

/// Runs the rest of a test case once for each device, which it declares under the given name.
#define ON_EACH_DEVICE(device)                                                         \
  const ::safetile::Device device = GENERATE(from_range(::safetile::test::devices())); \
  INFO("on " << (device).name())
