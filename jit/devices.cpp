// Chooses a device.
#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <charconv>
#include <cstdlib>
#include <optional>
#include <utility>

#include "jit/targets.hpp"
#include "runtime/process.hpp"

namespace safetile {
namespace {

/// The index in "cuda:1"; 0 for plain "cuda".
std::optional<int> index_in(std::string_view name, std::string_view vendor) {
  if (name == vendor) return 0;
  if (!name.starts_with(vendor) || name[vendor.size()] != ':') return std::nullopt;
  int index = 0;
  const char* const end = name.data() + name.size();
  const auto parsed = std::from_chars(name.data() + vendor.size() + 1, end, index);
  return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(index) : std::nullopt;
}

Device fastest_device() {
  for (const auto& [is_present, open] :
       {std::pair(&detail::has_cuda_gpu, &Device::cuda), std::pair(&detail::has_amd_gpu, &Device::amd)}) {
    try {
      if (is_present()) return open(0);
    } catch (const DeviceError& error) {
      detail::warn("the GPU is not used: ", error.what());
    }
  }
  try {
    return Device::cpu();
  } catch (const DeviceError&) {
    return Device::reference();
  }
}

}  // namespace

std::optional<detail::gpu::Target> detail::find_gpu_target(std::string_view name) {
  if (name == "wave64") return gpu::wave64_target();
  return name.starts_with("gfx") ? gpu::amd_target(name) : gpu::nvidia_target(name);
}

Device detail::named_device(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "reference") return Device::reference();
  if (const auto index = index_in(name, "cuda")) return Device::cuda(*index);
  if (const auto index = index_in(name, "amd")) return Device::amd(*index);
  if (constexpr std::string_view prefix = "sim:"; name.starts_with(prefix))
    return simulator_device(name.substr(prefix.size()));
  throw DeviceError(
      fmt::format("SAFETILE_DEVICE is '{}'; set it to cpu, reference, cuda:0 or amd:0, or unset it", name));
}

Device Device::best() {
  const char* const chosen = std::getenv("SAFETILE_DEVICE");
  if (chosen != nullptr && *chosen != '\0') return detail::named_device(chosen);
  static const Device fastest = fastest_device();
  return fastest;
}

}  // namespace safetile
