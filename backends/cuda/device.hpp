#pragma once

#include <safetile/device.hpp>

namespace safetile::detail::cuda {

/// Whether there is a working driver that sees a GPU.
bool has_gpu();
/// The same device each time for one index. Throws DeviceError with the reason and the remedy.
Device open_device(int index);

}  // namespace safetile::detail::cuda
