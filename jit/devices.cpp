// Chooses a device.
#include <fmt/core.h>
#include <safetile/dlpack.hpp>
#include <safetile/errors.hpp>

#include <array>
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

constexpr std::array vendors{std::pair(&detail::count_cuda_gpus, &Device::cuda),
                             std::pair(&detail::count_amd_gpus, &Device::amd)};

std::optional<Device> try_to_open(Device (*open)(int), int index) {
  try {
    return open(index);
  } catch (const DeviceError& error) {
    detail::warn("the GPU is not used: ", error.what());
    return std::nullopt;
  }
}

Device fastest_device() {
  for (const auto& [count, open] : vendors) {
    if (const std::optional<Device> gpu = count() > 0 ? try_to_open(open, 0) : std::nullopt) return *gpu;
  }
  return detail::fastest_host_device();
}

std::string_view chosen_name() {
  const char* const chosen = std::getenv("SAFETILE_DEVICE");
  return chosen != nullptr ? chosen : "";
}

}  // namespace

Device detail::fastest_host_device() {
  try {
    return Device::cpu();
  } catch (const DeviceError&) {
    return Device::reference();
  }
}

std::optional<detail::gpu::Target> detail::find_real_gpu_target(std::string_view name) {
  return name.starts_with("gfx") ? gpu::amd_target(name) : gpu::nvidia_target(name);
}

std::optional<detail::gpu::Target> detail::find_gpu_target(std::string_view name) {
  return name == "wave64" ? gpu::wave64_target() : find_real_gpu_target(name);
}

Device detail::device_for(dlpack::Device device) {
  using dlpack::Place;
  if (device.place == Place::cuda || device.place == Place::cuda_managed) return Device::cuda(device.index);
  if (device.place == Place::rocm) return Device::amd(device.index);
  if (!device.is_host()) {
    throw DeviceError(fmt::format("DLPack's device type {} is none that safetile has; use CUDA, ROCm or host memory",
                                  static_cast<int>(device.place)));
  }
  const std::string_view name = chosen_name();
  const bool names_gpu = index_in(name, "cuda") || index_in(name, "amd");
  return name.empty() || names_gpu ? fastest_host_device() : named_device(name);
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
  if (const std::string_view name = chosen_name(); !name.empty()) return detail::named_device(name);
  static const Device fastest = fastest_device();
  return fastest;
}

std::vector<Device> Device::gpus() {
  std::vector<Device> all;
  for (const auto& [count, open] : vendors) {
    for (int index = 0; index < count(); ++index) {
      if (const std::optional<Device> gpu = try_to_open(open, index)) all.push_back(*gpu);
    }
  }
  return all;
}

}  // namespace safetile
