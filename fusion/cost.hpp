// A rough count of the cycles that a stage takes. It only has to tell a large gain from a large loss.
#pragma once

#include "fusion/describe.hpp"

namespace safetile::detail::fusion {

struct Machine {
  int processors = 1;
  int shared_bytes = 0;  ///< 0 on a CPU.

  bool is_gpu() const { return shared_bytes > 0; }
  double launch_cycles() const { return is_gpu() ? 6000 : 30000; }

  friend bool operator==(const Machine&, const Machine&) = default;
};

double estimate_cycles(const Machine& machine, const Stage& stage, const Description& description);

}  // namespace safetile::detail::fusion
