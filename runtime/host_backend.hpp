// Devices whose memory is the host's. They differ only in how they run a kernel.
#pragma once

#include <safetile/device.hpp>

#include <functional>
#include <memory>
#include <string>

#include "ir/arguments.hpp"
#include "ir/ir.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail {

class Executable;

/// Runs all programs of one launch. Several queues may call it at once; what it throws reaches whoever waits.
using HostCode = std::function<ir::Fault(const ir::Invocation&)>;
/// Compiles a traced function whose contract is extracted. Several threads may call it at once.
using HostCompiler = std::function<HostCode(const ir::Function&, const ir::Specialization&)>;

/// What any host device can launch.
std::shared_ptr<const Executable> make_host_executable(const std::shared_ptr<const ir::Function>& traced,
                                                       HostCode code);
/// Runs a launch on this thread, and throws its KernelError. `code` is a host device's.
void run_on_this_thread(const Executable& code, const ir::Invocation& invocation);

/// What a host device says of itself.
struct HostSize {
  int processors = 1;
  int shared_bytes = 0;
};

/// A new device, with a thread for each of its queues. It lasts as long as the process.
Device make_host_device(std::string name, HostCompiler compiler, bool has_clusters = false, HostSize size = {});

}  // namespace safetile::detail
