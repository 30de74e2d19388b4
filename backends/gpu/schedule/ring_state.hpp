// The stages and mbarriers of one ring, and how far one thread has come through them.
#pragma once

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/passes/plan_pipelines.hpp"

namespace safetile::detail::gpu {

/// A stage's `full` barrier completes when its loads have landed, and its `empty` one when every warp that reads it,
/// in each block that shares it, has let go. Positions carry on from one program to the next.
class RingState {
 public:
  RingState(Context& context, const Ring& planned, int stages);

  const Ring& ring;

  /// From one thread, before any other use.
  void initialize_barriers();

  struct Stage {
    Reg data = no_reg;
    Reg full = no_reg;
    Reg empty = no_reg;
  };
  /// The producer waits until the next stage is free, and says how many bytes will fill it.
  Stage acquire(int bytes);
  /// A consumer waits until the next stage is full.
  Stage await();
  /// A consumer's warp lets go of a stage, named by its `empty` barrier.
  void release(Reg empty, Reg condition);

 private:
  Stage advance(bool producing);

  Context& context_;
  int stages_;
  Reg data_;
  Reg barriers_;
  Reg position_;
  Reg phase_;
};

}  // namespace safetile::detail::gpu
