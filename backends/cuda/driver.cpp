#include "backends/cuda/driver.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <memory>
#include <string>

namespace safetile::detail::cuda {
namespace {

/// A cubin loads on any driver of the same major version as the toolkit, or a later one.
constexpr int major_version = CUDA_VERSION / 1000;

std::string explain(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &text);
  return name != nullptr && text != nullptr ? fmt::format("{} ({})", text, name) : fmt::format("error {}", int{result});
}

std::unique_ptr<Driver> open_driver() {
  const std::string remedy = fmt::format("it needs an NVIDIA GPU, and a driver for CUDA {} or later", major_version);
  auto api = std::make_unique<Driver>(Driver{SharedLibrary({"libcuda.so.1"}, {"CUDA", remedy})});
  if (const CUresult result = api->cuInit(0); result != CUDA_SUCCESS) {
    throw DeviceError(fmt::format("CUDA could not start: {}; {}", explain(*api, result), remedy));
  }
  int version = 0;
  if (api->cuDriverGetVersion(&version) != CUDA_SUCCESS || version / 1000 < major_version) {
    throw DeviceError(fmt::format("the driver is for CUDA {}.{}; {}", version / 1000, version % 1000 / 10, remedy));
  }
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver* const api = open_driver().release();  // Global tensors outlive any static.
  return *api;
}

void fail(CUresult result, std::string_view action) {
  throw DeviceError(fmt::format("CUDA could not {}: {}", action, explain(driver(), result)));
}

}  // namespace safetile::detail::cuda
