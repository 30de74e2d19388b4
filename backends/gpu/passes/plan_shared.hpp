// Gives each shared buffer its place, and puts a barrier wherever one access could otherwise overtake another.
//
// The emitters never place these barriers. Before each group of accesses they leave a `hazard` mark, in code that all
// threads run; this pass keeps the marks that conflict with an earlier one since the last barrier.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu {

/// Where different threads may reach one element in two accesses.
enum class Meeting : std::uint8_t { never, within_warps, anywhere };

/// Memory that the threads of one block hand data through.
struct Resource {
  int bytes = 0;  ///< Of shared memory; 0 for a tensor parameter.
  int alignment = 1;
  /// Its schedule orders it and it has no marks, so it shares its place with nothing.
  bool permanent = false;
  /// Compares two negative patterns.
  std::function<Meeting(int, int)> meeting{};
};

/// The mark for an access to a resource. Accesses with one positive `pattern` give each element to the same thread,
/// or commute, so they never conflict.
Instruction hazard(int resource, bool writes, int pattern = 0);

/// `shared_buffer` instructions name their resource by `index` until this sets their `offset`. Threads
/// synchronise by `barrier`, of which this also takes note where an emitter has placed it.
void plan_shared(Program& program, const std::vector<Resource>& resources, const Instruction& barrier);

}  // namespace safetile::detail::gpu
