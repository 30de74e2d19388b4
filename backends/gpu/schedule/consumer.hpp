// What the consumer warpgroups run: the whole program, but for its staged loads, which they await and release.
#pragma once

#include <map>
#include <set>

#include "backends/gpu/emit/tile_emitter.hpp"
#include "backends/gpu/emit/warpgroup_product.hpp"
#include "backends/gpu/passes/plan_waits.hpp"
#include "backends/gpu/schedule/ring_state.hpp"
#include "backends/gpu/schedule/tensor_copy.hpp"

namespace safetile::detail::gpu {

class Consumer : public TileEmitter {
 public:
  Consumer(Context& shared_context, Rings& rings, const WaitPlan& waits);

  /// Run before a program first awaits a stage, and once it has awaited its last and started the products on it.
  std::function<void()> before_stages;
  std::function<void()> after_stages;

  bool has_stores_in_flight() const { return !store_buffers_.empty(); }

 protected:
  void emit(const Op& op) override;
  void end_block(const ir::Block& block) override;

 private:
  bool uses_stages(const Op& op) const;
  void find_last_with_stages(const ir::Block& block);
  template <class Key>
  void land(const std::map<Key, Wait>& waits, Key key) {
    if (const auto found = waits.find(key); found != waits.end()) land(found->second);
  }
  void land(const Wait& wait);
  void release(const Ring& ring, Reg empty, Reg condition);
  void mark_operands(const Op& product);
  void start_product(const Op& product);
  /// Reads for a loop's first turn, and returns what each turn begins with; or nothing.
  std::function<void(Reg)> start_reading_ahead(const Op& loop);
  void emit_counted_loop(const Op& loop);
  bool try_tensor_store(const Op& store);

  Rings& rings_;
  const WaitPlan& waits_;
  const Op* first_with_stages_ = nullptr;
  std::set<const Op*> last_with_stages_;
  std::set<const ir::Block*> arms_without_stages_;
  std::map<const Ring*, RingState::Stage> held_;
  /// The variables that keep a stage's `empty` barrier for the next turn, and whether there was a turn before this.
  std::map<const Ring*, Reg> lagging_;
  Reg has_last_turn_ = no_reg;
  std::map<Value, RegisterTile> in_flight_;
  std::map<const Op*, PackedA> packed_;
  StoreBuffers store_buffers_;
};

}  // namespace safetile::detail::gpu
