#include "backends/amd/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <cstdlib>
#include <memory>
#include <string>

namespace safetile::detail::amd {
namespace {

constexpr const char* remedy =
    "it needs an AMD GPU, access to /dev/kfd, and the HIP runtime of ROCm 6 or 7 on LD_LIBRARY_PATH or under ROCM_PATH";

std::string explain(const Driver& api, gpu::Status status) {
  const char* const name = api.hipGetErrorName(status);
  const char* const text = api.hipGetErrorString(status);
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", text, name) : fmt::format("error {}", status);
}

SharedLibrary open_library() {
  const std::string newer = "libamdhip64.so.7";
  const std::string older = "libamdhip64.so.6";
  const Dependency dependency{"HIP", remedy};
  // Two copies cannot share a process, so take the one that another library has loaded. PyTorch's has no version.
  for (const std::string& name : {newer, older, std::string("libamdhip64.so")}) {
    if (dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return {{name}, dependency};
  }
  const char* const root = secure_getenv("ROCM_PATH");
  const std::string folder = fmt::format("{}/lib/", root != nullptr && *root != '\0' ? root : "/opt/rocm");
  return {{newer, older, folder + newer, folder + older}, dependency};
}

std::unique_ptr<Driver> open_driver() {
  auto api = std::make_unique<Driver>(Driver{open_library()});
  // With no GPU, hipInit blames an invalid device, and the count says what is wrong.
  int count = 0;
  gpu::Status status = api->hipGetDeviceCount(&count);
  if (status == gpu::success) status = api->hipInit(0);
  if (status != gpu::success)
    throw DeviceError(fmt::format("HIP could not start: {}; {}", explain(*api, status), remedy));
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver* const api = open_driver().release();  // Global tensors outlive any static.
  return *api;
}

std::string describe_runtime() {
  int version = 0;
  check(driver().hipRuntimeGetVersion(&version), "tell its version");
  return fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100);
}

void fail(gpu::Status status, std::string_view action) {
  driver().hipGetLastError();
  throw DeviceError(fmt::format("HIP could not {}: {}", action, explain(driver(), status)));
}

bool succeeded(gpu::Status status) {
  if (status != gpu::success) driver().hipGetLastError();
  return status == gpu::success;
}

}  // namespace safetile::detail::amd
