#pragma once

#include <nanobind/nanobind.h>

#include <safetile/safetile.hpp>

namespace safetile::testing {

namespace nb = nanobind;

inline const Kernel pick{"pick", [](Mut<float, 4> z, Ref<float, dyn> x, Index index) { z.store(x.at(index)); }};

/// A tensor of safetile's, from which a test makes the arrays of any library.
struct Line {
  Tensor<float, 1> tensor;
};

void define_fake_gpu(nb::module_& scope);

}  // namespace safetile::testing
