// The stages and mbarriers of the rings, and how far one thread has come through them.
#pragma once

#include <deque>

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

/// A stage's `full` barrier completes when its loads have landed, and its `empty` one when every warp that reads it,
/// in each block that shares it, has let go. Positions carry on from one program to the next.
class RingState {
 public:
  RingState(Context& context, const Ring& planned, int stages);

  /// From one thread, before any other use.
  void initialize_barriers();

  struct Stage {
    Reg data = no_reg;
    Reg full = no_reg;
    Reg empty = no_reg;
    Reg phase = no_reg;
  };
  Stage advance();
  /// The producer waits until a stage is free, and says how many bytes will fill it.
  void acquire(const Stage& stage, int bytes);
  /// A consumer waits until a stage is full.
  void await(const Stage& stage);
  /// A consumer's warp lets go of a stage, named by its `empty` barrier.
  void release(Reg empty, Reg condition);

  /// How far this thread has come, as one word.
  Reg progress();
  void resume(Reg progress);

 private:
  Context& context_;
  const Ring& ring_;
  int stages_;
  Reg data_;
  Reg barriers_;
  Reg position_;
  Reg phase_;
};

struct Rings {
  Rings(Context& context, const PipelinePlan& planned, Depths depths);

  RingState& of(const Ring& ring) { return states[ring.slot]; }

  const PipelinePlan& plan;
  std::deque<RingState> states;  ///< By slot.
};

}  // namespace safetile::detail::gpu
