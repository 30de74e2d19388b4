#pragma once

#include <safetile/device.hpp>

#include <string>

#include "backends/cuda/compile.hpp"

namespace safetile::detail::cuda {

/// Makes the binary for a traced function, or finds it in a cache. Any thread may call it.
using Compiler = Binary (*)(const ir::Function&, const ir::Specialization&, const gpu::Target&);

/// 0 if there is no working driver.
int count_gpus();
/// Such as "driver for CUDA 13.0".
std::string describe_driver();
/// The same device each time for one index. Throws DeviceError with the reason and the remedy.
Device open_device(int index, Compiler compiler);

}  // namespace safetile::detail::cuda
