#include "backends/gpu/runtime/device.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <map>
#include <mutex>

#include "backends/gpu/runtime/stream_queue.hpp"

namespace safetile::detail::gpu {

std::byte* GpuBackend::allocate_pinned(std::int64_t bytes) {
  const ChipScope scope(*chip_);
  void* data = nullptr;
  const Status status = chip_->allocate_pinned(&data, bytes);
  if (status != success) chip_->fail(status, fmt::format("allocate {} bytes of pinned memory", bytes));
  return static_cast<std::byte*>(data);
}

void GpuBackend::free_pinned(std::byte* data) {
  const ChipScope scope(*chip_);
  chip_->check(chip_->free_pinned(data), "free pinned memory");
}

std::unique_ptr<Queue> GpuBackend::make_queue() { return make_stream_queue(*this, *chip_, copies_); }

std::unique_ptr<Queue> GpuBackend::make_borrowed_queue(void* handle) {
  return borrow_stream_queue(*this, *chip_, copies_, captured_, handle);
}

void GpuBackend::check_is_mine(void* handle) const {
  const ChipScope scope(*chip_);
  bool is_capturing = false;
  chip_->check(chip_->is_capturing(&is_capturing, handle), "use a borrowed stream");
  if (is_capturing) return;  // Asking for its GPU could break the capture.
  int owner = 0;
  chip_->check(chip_->find_gpu_of(&owner, handle), "use a borrowed stream");
  if (owner != index())
    throw DeviceError(fmt::format("{} cannot borrow a stream of GPU {}; give that GPU's device", name(), owner));
}

void GpuBackend::collect_captured_faults() {
  const std::lock_guard lock(mutex());
  captured_.collect_faults();
}

Device open_once(const std::string& name, const std::function<std::unique_ptr<Backend>()>& open) {
  static std::mutex mutex;
  static auto* const devices = new std::map<std::string, Device>;
  const std::lock_guard lock(mutex);
  if (!devices->contains(name)) devices->emplace(name, Backend::install(open()));
  return devices->at(name);
}

}  // namespace safetile::detail::gpu
