#include "tests/support/devices.hpp"

#include <safetile/errors.hpp>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "jit/targets.hpp"

namespace safetile::test {
namespace {

std::string_view environment(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<Device> find_devices() {
  if (!environment("SAFETILE_DEVICE").empty()) return {Device::best()};
  std::vector<Device> found{Device::reference()};
  try {
    found.push_back(Device::cpu());
  } catch (const DeviceError& error) {
    std::printf("not run on cpu: %s\n", error.what());
  }
  // A GPU that is there but cannot be opened is a failure, not an absence.
  if (detail::count_cuda_gpus() > 0) found.push_back(Device::cuda());
  if (detail::count_amd_gpus() > 0) found.push_back(Device::amd());
  for (const char* target : {"sm_80", "sm_90a", "gfx942"}) found.push_back(detail::simulator_device(target));
  if (is_full_run() || environment("SAFETILE_ALL_AMD") == "1") {
    for (const char* target : {"gfx90a", "gfx950", "gfx1100"}) found.push_back(detail::simulator_device(target));
  }
  return found;
}

}  // namespace

const std::vector<Device>& devices() {
  static const std::vector<Device> found = find_devices();
  return found;
}

bool is_full_run() { return environment("SAFETILE_FULL") == "1"; }

int setting(const char* name, int otherwise) {
  const std::string text(environment(name));
  return text.empty() ? otherwise : std::stoi(text);
}

}  // namespace safetile::test
