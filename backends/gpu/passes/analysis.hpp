// The questions that the GPU passes ask of a finished tile function.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "backends/gpu/passes/index_runs.hpp"
#include "backends/gpu/passes/resident_tiles.hpp"
#include "backends/gpu/target.hpp"
#include "ir/access.hpp"
#include "ir/facts.hpp"
#include "ir/specialization.hpp"

namespace safetile::detail::gpu {

using ir::Op;
using ir::Value;

/// The most elements along one axis of what the copy engine moves at once, with those that a step skips.
inline constexpr int largest_box_extent = 256;

class Analysis {
 public:
  Analysis(const ir::Function& analysed, const ir::Specialization& launch, const Target& chip);

  const ir::Function& function;
  const ir::Specialization& specialization;
  const Target& target;
  const ir::Facts facts;
  const ResidentTiles resident;

  const ir::Type& type(Value value) const { return function.type(value); }
  const Op* definition(Value value) const { return definitions_[value]; }
  int use_count(Value value) const { return uses_[value]; }
  /// The value of a constant, or of a tile that repeats one.
  std::optional<Bits> constant(Value value) const;
  bool fits_32_bits(Value value) const;
  /// The loop or branch directly around the definition of a value, or around an operation; null at the top.
  const Op* parent(Value value) const { return value_parents_[value]; }
  const Op* parent(const Op& op) const { return places_.at(&op).parent; }
  /// The operation after this one in its region, or null.
  const Op* next(const Op& op) const { return places_.at(&op).next; }
  /// Whether `value` is defined somewhere inside `ancestor`.
  bool is_inside(Value value, const Op& ancestor) const;

  /// Follows views back to the tile that they show. These are transposes, reshapes that only add or drop axes of
  /// extent 1, and reshapes that make a matrix of the rows of a load.
  Value source_of_view(Value value) const;
  bool is_view(const Op& op) const;

  const IndexRun& index_run(Value value, int axis) const { return index_runs_[value][axis]; }
  /// The positions of an `extract`, if they are known now.
  const std::vector<Bits>* fixed_positions(const Op& extract) const;

  /// The axis of an access's tile along which elements are adjacent in memory, or -1.
  int unit_axis(const Op& access) const;
  /// How many of those can move as one aligned piece of up to 16 bytes.
  int vector_width(const Op& access) const;
  /// Whether an access's tile lies in shared memory as a matrix does. It has two long axes, or more that are all powers
  /// of two and end with its unit axis: the others then count its rows together.
  bool is_matrix(const Op& access) const;
  /// Whether a load can go to shared memory in whole vectors, by cp.async or from an AMD buffer.
  bool can_copy_async(const Op& load) const;
  /// Whether a tensor map can describe a load or store, bounds and all.
  bool fits_tensor_map(const Op& access) const;
  /// Whether the tensor's own edges may not be enough to bound a block access along an axis.
  bool has_own_bounds(const Op& access, int axis) const;

  /// Whether an operation makes one element, which any thread could compute anywhere from the operands.
  bool needs_no_other_thread(const Op& op) const;
  /// For a scalar that any thread could compute with no help from the others: the grid axes that it depends on.
  std::optional<std::uint8_t> grid_dependence(Value value) const { return grid_dependence_[value]; }
  /// The same for the address and bounds of a block access, together with whether and how often it runs.
  std::optional<std::uint8_t> grid_dependence(const Op& access) const;

 private:
  struct Place {
    const Op* parent;
    const Op* next;
  };

  void index(const ir::Block& block, const Op* parent);
  int indexed_run(const Op& access, int axis) const;
  bool is_plain(const Op& access) const;
  bool merges_rows_of_load(const Op& reshape) const;
  bool copy_engine_takes_step(const Op& access, int axis) const;

  std::vector<const Op*> definitions_;
  std::vector<int> uses_;
  std::vector<IndexRuns> index_runs_;
  std::map<Value, std::vector<Bits>> fixed_positions_;
  std::vector<const Op*> value_parents_;
  std::map<const Op*, Place> places_;
  std::vector<std::optional<std::uint8_t>> grid_dependence_;
};

}  // namespace safetile::detail::gpu
