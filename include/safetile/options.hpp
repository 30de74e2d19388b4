#pragma once

namespace safetile {

/// How a GPU overlaps the loads of an `mma` loop with its arithmetic.
enum class Schedule {
  automatic,         ///< The best one that the target and the arguments allow.
  multistage,        ///< Every warp copies (cp.async) and multiplies (mma.sync).
  warp_specialized,  ///< One warp copies (TMA) for warpgroups that multiply (wgmma); sm_90a only.
  ping_pong,         ///< The same, with two warpgroups out of step: one multiplies while the other works on its sums.
};

/// Scheduling choices. Only the last changes what a kernel means; 0 leaves a choice to the compiler.
struct Options {
  Schedule schedule = Schedule::automatic;
  int warps = 0;    ///< Warps that compute one program: a power of two, up to 32.
  int stages = 0;   ///< Loads that a pipelined loop keeps in shared memory: 1 to 16.
  int cluster = 0;  ///< Programs that may share a load by multicast: 1 or 2.
  /// Lets an 8-bit float `mma` on Hopper add to its sum inside the tensor cores, which keep about 14 bits of it.
  bool fast_accumulation = false;

  friend bool operator==(const Options&, const Options&) = default;
};

}  // namespace safetile
