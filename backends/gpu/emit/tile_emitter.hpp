// Unrolls tile operations into one thread's instructions. A schedule derives from it, and takes over the staged
// loads and the loops around them.
#pragma once

#include <functional>
#include <set>

#include "backends/gpu/emit/context.hpp"
#include "backends/gpu/emit/program_order.hpp"

namespace safetile::detail::gpu {

class TileEmitter {
 public:
  explicit TileEmitter(Context& shared_context) : context(shared_context), builder(shared_context.builder) {}
  TileEmitter(const TileEmitter&) = delete;
  TileEmitter& operator=(const TileEmitter&) = delete;
  virtual ~TileEmitter() = default;

  void emit_program(const ProgramId& id);

 protected:
  /// What a schedule adds to a counted loop.
  struct LoopHooks {
    std::function<void(Reg index)> begin_turn{};
    std::function<void(Reg index)> end_turn{};
    /// After the loop, before its results are read.
    std::function<void()> finish{};
    /// If set, it runs in place of a loop with no turns, and of `finish`.
    std::function<void()> if_empty{};
    /// The arguments whose variables a turn neither reads at its start nor writes at its end.
    std::set<Value> untouched{};
  };

  virtual void emit(const Op& op);
  /// After a region's operations, before its yields are read.
  virtual void end_block(const ir::Block& /*block*/) {}
  void emit_block(const ir::Block& block);
  void emit_loop(const Op& loop, const LoopHooks& hooks);
  /// An operation with no region, in one layout.
  RegisterTile emit_in_layout(const Op& op, const Layout& layout);
  /// A counted loop's trips, in 32 bits if they fit.
  Reg trips(const Op& loop);
  void set_index(const Op& loop, Reg index);
  /// Runs `use` with the values that some operations of a loop have in turn `index`. It leaves this turn's alone.
  void in_other_turn(const Op& loop, Reg index, const std::vector<const Op*>& ops, const std::function<void()>& use);

  /// Records a value's tiles, and copies it to wherever else the plan needs it.
  void define(Value value, const std::vector<RegisterTile>& tiles);
  void define(Value value, const SharedTile& tile);
  /// Variables in the layouts of these values.
  std::vector<RegisterTile> declare(const ir::Values& values);

  Context& context;
  ThreadBuilder& builder;
  ProgramId program_id{};
  /// The variables behind the carried values of the loops that are open.
  std::map<Value, RegisterTile> carriers;
  /// The loads that a schedule has made already, with their tiles.
  std::map<const Op*, RegisterTile> read_ahead;

 private:
  RegisterTile emit_leaf(const Op& op, const Layout& layout);
  RegisterTile emit_elementwise(const Op& op, const Layout& layout);
  RegisterTile emit_rearrange(const Op& op, const Layout& layout);
  void emit_load_group(const Op& first);
  void emit_value(const Op& op);
  void emit_branch(const Op& op);
  void emit_check(const Op& op);
  void emit_fold_results(const Op& op);
  /// Passes a value to a result of a loop or branch.
  void assign(const Op& control, std::size_t result, const RegisterTile& variables, Value value);
  void define_from(const ir::Values& values, const std::vector<RegisterTile>& variables);

  std::set<const Op*> loaded_early_;
  // Where each lane has a thread, a failed check waits here for the program's end: a store would hold up later loads.
  Reg fault_ = no_reg;
};

}  // namespace safetile::detail::gpu
