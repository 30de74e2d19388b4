#pragma once

#include <safetile/safetile.hpp>

namespace safetile::testing {

struct FillWith {
  void operator()(Mut<float, 2> z, int value) const { z.store(value); }
};

/// Defined in a file of its own.
extern const Kernel<FillWith, int> global_kernel;

}  // namespace safetile::testing
