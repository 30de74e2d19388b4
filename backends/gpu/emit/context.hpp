// What every emitter works with: the plans, the builder, and this thread's place in the block.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "backends/gpu/emit/thread_builder.hpp"
#include "backends/gpu/passes/assign_layouts.hpp"
#include "backends/gpu/passes/plan_shared.hpp"

namespace safetile::detail::gpu {

struct LanePlan;

/// This thread's part of a tile.
struct RegisterTile {
  Layout layout;
  Regs regs;

  Reg at(const Point& point) const { return regs[layout.find_register(point)]; }
};

struct SharedTile {
  SharedLayout layout;
  Reg base = no_reg;
  int resource = -1;  ///< None for a stage of a ring, which its schedule orders.
};

/// The registers that hold each value, in each layout that it has.
class Values {
 public:
  explicit Values(std::size_t count) : tiles_(count) {}

  /// Forgets a value, and returns what it was.
  std::vector<RegisterTile> take(Value value) { return std::exchange(tiles_[value], {}); }
  void add(Value value, RegisterTile tile) { tiles_[value].push_back(std::move(tile)); }
  const RegisterTile& get(Value value, const Layout& layout) const;
  /// Null if it is not there in that layout.
  const RegisterTile* find(Value value, const Layout& layout) const;
  const RegisterTile& any(Value value) const;
  Reg scalar(Value value) const { return any(value).regs.front(); }

  std::map<Value, SharedTile> shared;

 private:
  std::vector<std::vector<RegisterTile>> tiles_;
};

class Context {
 public:
  Context(const Analysis& analysed, const ScheduleChoice& chosen, const LayoutPlan& planned, Program& program);

  const Analysis& analysis;
  const ScheduleChoice& choice;
  const LayoutPlan& layouts;
  /// The accesses whose data should leave the cache first.
  const std::set<const Op*> streaming;
  ThreadBuilder builder;
  Values values;
  /// The tensor parameters come first, under their own numbers.
  std::vector<Resource> resources;
  /// The most bytes that a tile should take on its way from one layout to another.
  int scratch_bytes = 0;
  /// While a region is emitted for interior tiles, or for the rest: the accesses that its test covers, and the outcome.
  std::map<const Op*, bool> interior;
  /// Null unless each lane has a thread.
  std::shared_ptr<LanePlan> lanes;
  /// What each load of a wide run has read.
  std::map<const Op*, RegisterTile> loaded_in_runs;
  /// The resource of each buffer of resident tiles.
  std::map<Value, int> buffers;
  /// The constant, the resident tile that starts as it, and the operation that would have filled that.
  std::set<std::tuple<Value, Value, const Op*>> filled_ahead;

  Reg thread_in_block() { return builder.pure({.code = Code::thread_id}, DType::i32); }
  /// This thread's number among those that run one program.
  Reg thread();
  /// The same value, in a way that tells the vendor's compiler that all lanes agree on it.
  Reg uniform(Reg value) { return builder.pure({.code = Code::shuffle_from, .inputs = {value}}, builder.dtype(value)); }
  Reg warp();
  /// Within the block.
  Reg warpgroup();
  Reg team() { return choice.teams > 1 ? warpgroup() : builder.i32(0); }
  Reg lane() { return builder.with(Opcode::bit_and, thread(), choice.block.lanes() - 1); }
  /// i32 where the launch is narrow, else i64.
  DType offset_type() const { return analysis.specialization.narrow ? DType::i32 : DType::i64; }
  Layout scalar_layout() const { return Layout::blocked({}, 0, 1, choice.block); }

  /// What the bits of `index` add to the coordinate along `axis`, as an i32.
  Reg offset_along(Reg index, const Bases& bases, int axis);
  Reg thread_offset(const Layout& layout, int axis) { return offset_along(thread(), layout.threads(), axis); }
  /// Whether this thread's register at `point` is part of the tile, and not padding.
  Reg is_inside(const Layout& layout, const Point& point);
  /// Whether this thread is the first of those that hold copies.
  Reg is_first_copy(const Layout& layout) { return builder.none_set(thread(), layout.copy_mask()); }

  /// Each team has a copy of its own.
  int add_resource(Resource resource);
  Reg address_of(int resource);
  /// The address of new shared memory that a schedule orders, one for the whole block.
  Reg add_common_memory(int bytes, int alignment);
  SharedTile allocate(const SharedLayout& layout);
  /// Announces that accesses to the tile follow.
  void mark(const SharedTile& tile, bool writes);
  /// The barrier among the threads that run one program.
  Instruction barrier();
  /// A small number that stands for a description of an access pattern.
  int pattern_number(const std::vector<int>& description);

 private:
  std::map<std::vector<int>, int> patterns_;
};

}  // namespace safetile::detail::gpu
