// The kernels that the tests of the model stage share.
#pragma once

#include <string>

#include "translate/model/judge.hpp"

namespace safetile::test {

inline detail::port::ParsedFile parsed(const std::string& source, const std::vector<std::string>& instantiations = {}) {
  const std::string file = "/nowhere/kernels.cu";
  return detail::port::parse({.file = file,
                              .overlays = {{file, source}},
                              .instantiations = instantiations,
                              .block = detail::port::Dim3{32, 1, 1}});
}

/// A kernel `triangle` that stores `value`, which may use `x[i]`.
inline std::string triangle(const std::string& value, const std::string& helpers = "") {
  return helpers +
         "__global__ void triangle(int n, const int* x, int* y) {\n"
         "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
         "  if (i < n) y[i] = " +
         value + ";\n}\n";
}

/// The lifter refuses recursion.
inline const std::string recursive =
    triangle("sum_to(x[i] & 7)", "__device__ int sum_to(int k) { return k == 0 ? 0 : k + sum_to(k - 1); }\n");
inline const std::string closed_form = "(x[i] & 7) * ((x[i] & 7) + 1) / 2";

inline const detail::port::LiftOptions triangle_options{.name = "triangle", .block = {32, 1, 1}, .shared_bytes = {}};

}  // namespace safetile::test
