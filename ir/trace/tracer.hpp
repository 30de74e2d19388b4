// Turns a run of a kernel's lambda into IR.
//
// It tracks C++ variables, not values: two variables that start equal, or are swapped, must stay apart. Each variable
// has a slot. A region notes the outer slots that it touches, and those that it changed become its results.
#pragma once

#include <safetile/detail/trace.hpp>
#include <safetile/detail/trace_fold.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/builder.hpp"

namespace safetile::detail::trace {

/// Runs `body` as a kernel and returns its verified IR. Throws CompileError for what the language forbids.
ir::Function trace_kernel(std::string_view name, Location location, std::span<const Parameter> parameters,
                          Callback body);

class Tracer {
 public:
  explicit Tracer(ir::Function& function);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  /// This thread's tracer, moved to `location` if that is known. Throws CompileError outside a kernel.
  static Tracer& current(Location location = {});
  static Tracer* current_if_any();

  ir::Builder& builder() { return builder_; }
  [[noreturn]] void refuse(std::string_view why) const;

  Var declare(ir::Value value);
  ir::Value read(const Var& var);
  void write(const Var& var, ir::Value value);
  /// The operand in `dtype`, refusing a number that does not fit.
  ir::Value read_as(const Operand& operand, DType dtype);

  void branch(ir::Value condition, Callback then, Callback otherwise);

  /// Traces the combiner of a fold over scalars of `types`, and refuses one that is not a pure function of scalars.
  ir::Block combiner(const std::vector<DType>& types, Combiner combine);

  /// Opens the first trace of a loop: counted if it has `trips`, else a do_while.
  void begin_loop(ir::Value trips = ir::no_value);
  /// Closes one trace of the innermost loop. After the first it opens the second, and returns false.
  bool end_loop_trace(ir::Value again = ir::no_value);
  ir::Value loop_index(int depth) const { return regions_[depth].index; }
  int depth() const { return static_cast<int>(regions_.size()) - 1; }
  /// For a destructor, which cannot throw: the next traced operation does.
  void abandon_region(Location location, bool by_exception);

  void finish();

 private:
  struct Slot {
    ir::Value value;
    int depth;   // The deepest open region that has touched it.
    int region;  // Where the variable was declared.
    Location declared;
  };
  struct Touch {
    int slot;
    ir::Value before;
    ir::Value argument;  // What a loop's body sees in its place.
    ir::Value after;
  };
  struct Region {
    int id = 0;
    Location location{};
    bool is_loop = false;
    std::vector<Touch> touches{};
    ir::Value trips = ir::no_value;
    ir::Value index = ir::no_value;
    std::optional<ir::Block> first_trace{};
    std::vector<int> first_carried_slots{};
  };

  Slot& touch(const Var& var);
  void open_region(Region region);
  /// Undoes the region's assignments, which its touches then hold.
  Region close_region();
  void assign(int slot, ir::Value value) { write(Var(id_, slot), value); }

  ir::Function& function_;
  ir::Builder builder_;
  Tracer* outer_;
  std::uint64_t id_;
  std::vector<Slot> slots_;
  std::vector<Region> regions_;
  std::vector<bool> region_is_open_;
  std::optional<ir::Check> deferred_error_;
};

}  // namespace safetile::detail::trace
