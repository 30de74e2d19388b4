// A rough model of a device's speed, by which the kernel library chooses tiles and fusion chooses plans.
#pragma once

#include <safetile/detail/dtype.hpp>

#include <cmath>

namespace safetile::detail {

/// What one processor does in a cycle, and the cycles that it loses.
struct Rates {
  int processors;
  int shared_bytes;
  double multiply_adds;
  double cache_bytes;
  double memory_bytes;
  double program_cycles = 1000;
  double launch_cycles = 6000;
};

/// Those of a core with 512-bit vectors, and of an H100. Only their ratios matter.
inline Rates rates_for(int processors, int shared_bytes, DType operand) {
  if (shared_bytes == 0) return {processors, 0, operand == DType::f64 ? 16.0 : 32.0, 3, 8};
  const bool on_tensor_cores = is_narrow_float(operand) || size_of(operand) == 1;
  if (on_tensor_cores) return {processors, shared_bytes, 4096.0 / size_of(operand), 64, 13};
  return {processors, shared_bytes, 512.0 / size_of(operand), 16, 13};
}

/// The time of two jobs that overlap, though not perfectly.
inline double overlapped(double first, double second) { return std::sqrt(first * first + second * second); }

}  // namespace safetile::detail
