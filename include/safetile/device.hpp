#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace safetile {
namespace detail {

struct Access;
class Backend;
class Queue;

}  // namespace detail

/// Where tensors live and kernels run. A cheap handle; asking for a missing device throws DeviceError.
class Device {
 public:
  /// The device that SAFETILE_DEVICE names; else a GPU, else the CPU, else the reference.
  static Device best();
  static Device cpu();
  static Device cuda(int index = 0);
  static Device amd(int index = 0);
  /// The interpreter that defines what a kernel means. It is slow, and always present.
  static Device reference();
  /// Every GPU that can be used, NVIDIA's first. It opens each one.
  static std::vector<Device> gpus();

  /// As SAFETILE_DEVICE spells it, such as "cuda:0".
  const std::string& name() const;
  /// The multiprocessors of a GPU, or the threads of the CPU: fewer programs than this leave part of it idle.
  int processors() const;
  /// The shared memory that one program may use on a GPU; 0 on other devices.
  int shared_bytes() const;
  /// Waits for the work on all of its streams. A kernel's failure goes to its future and its tensors, not here.
  void sync() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Access;
  explicit Device(detail::Backend& backend) : data_(&backend) {}

  detail::Backend* data_;
};

/// A queue whose operations run in order, and may overlap with those of other streams. Copies share the queue.
class Stream {
 public:
  explicit Stream(const Device& device);
  // A move copies, so that there is no empty stream.
  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;
  ~Stream() = default;

  Device device() const;
  /// Waits for the work queued so far. A kernel's failure goes to its future and its tensors, not here.
  void sync() const;

 private:
  friend detail::Access;
  explicit Stream(std::shared_ptr<detail::Queue> queue) : data_(std::move(queue)) {}

  std::shared_ptr<detail::Queue> data_;
};

}  // namespace safetile
