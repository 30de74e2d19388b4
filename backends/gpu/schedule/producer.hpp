// What the producer thread runs: the slice of the program that leads to its staged loads.
#pragma once

#include "backends/gpu/emit/tile_emitter.hpp"
#include "backends/gpu/schedule/ring_state.hpp"

namespace safetile::detail::gpu {

class Producer : public TileEmitter {
 public:
  Producer(Context& shared_context, Rings& rings) : TileEmitter(shared_context), rings_(rings) {}

 protected:
  void emit(const Op& op) override;

 private:
  void fill(const Ring& ring, const Ring::Load& load);

  Rings& rings_;
  RingState::Stage stage_;
};

}  // namespace safetile::detail::gpu
