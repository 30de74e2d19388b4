// What a kind of device implements. A device that runs in host memory needs only host_backend.hpp.
#pragma once

#include <safetile/device.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "ir/ir.hpp"
#include "ir/specialization.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail {

/// One device. Once installed it is never destroyed, nor are its queues, so that nothing can outlive them.
class Backend {
 public:
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Opens a device's queues, and has the process wait for them at exit.
  static Device install(std::unique_ptr<Backend> backend);

  /// Compiles a traced function whose contract is extracted. Any thread may call it, without the mutex.
  virtual std::shared_ptr<const Executable> load(const std::shared_ptr<const ir::Function>& traced,
                                                 const ir::Specialization& specialization) = 0;
  /// Whether programs can share loads, so that an even grid is worth a binary of its own.
  virtual bool has_clusters() const { return false; }
  /// Where tensors are made and, if they are idle, freed.
  virtual Queue& allocation_queue() { return transfer_queue(); }

  const std::string& name() const { return name_; }
  /// Guards the device's queues and the history of its storage.
  std::mutex& mutex() { return mutex_; }
  Queue& default_queue() { return *default_queue_; }
  /// For copies that the host waits for, which should not stand behind unrelated kernels.
  Queue& transfer_queue() { return *transfer_queue_; }
  /// An idle queue, which returns to the device with its last reference, whatever it is still running.
  std::shared_ptr<Queue> lend_queue();
  void wait_for_all();

 protected:
  explicit Backend(std::string name) : name_(std::move(name)) {}

  virtual std::unique_ptr<Queue> make_queue() = 0;

 private:
  Queue* add_queue();

  std::string name_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Queue>> queues_;
  std::vector<Queue*> spare_queues_;
  Queue* default_queue_ = nullptr;
  Queue* transfer_queue_ = nullptr;
};

inline Backend& backend_of(const Device& device) { return *Access::data(device); }

}  // namespace safetile::detail
