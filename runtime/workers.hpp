#pragma once

#include <functional>

namespace safetile::detail {

/// Runs `job`, which must not throw, on a runtime thread. It stands behind no other job, so it may block.
void run_in_background(std::function<void()> job);

}  // namespace safetile::detail
