// What must hold of a launch's arguments for its programs to be independent.
#pragma once

#include <safetile/detail/task.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ir/arguments.hpp"
#include "ir/ir.hpp"
#include "partition/footprint.hpp"
#include "partition/grid_request.hpp"

namespace safetile::detail {

/// A launch's programs.
struct Tiling {
  ir::Grid grid = ir::single_program;
  /// Later axes have one program, whatever the sizes of the arguments.
  int rank = 0;
};

/// The length of a partition's chunks, or 0 if it has none. One that is far longer than its axis is shortened, which
/// changes nothing that a program owns.
std::int64_t chunk_length(const LaunchArgument& argument);

/// Each check throws an error that names the kernel, the line, the argument and the remedy.
class LaunchRules {
 public:
  LaunchRules(const ir::Function& kernel, std::span<const LaunchArgument> arguments, Location where)
      : kernel_(kernel), arguments_(arguments), where_(where) {}

  /// No tensor is moved from, fixed extents match, and numbers fit.
  void check_arguments() const;
  /// The grid that the Muts agree on, or else the one that was asked for.
  Tiling infer_tiling(const std::optional<GridRequest>& requested) const;
  /// Whether a program of a grid that infer_tiling gave may own nothing of a Mut.
  bool has_spare_programs(std::size_t mut, const Tiling& programs) const;
  /// Whether each program's tile of a Mut starts below `limit`, be that inside the tensor or not.
  bool starts_tiles_below(std::size_t mut, const Tiling& programs, std::int64_t limit) const;
  /// No written argument overlaps itself or another.
  void check_disjoint(std::span<const Footprint> footprints) const;

  /// "kernel 'name' at file.cpp:12: what".
  std::string message(std::string_view what) const;
  /// "argument 1 (Ref<f32, dyn>)".
  std::string argument_name(std::size_t index) const;

 private:
  /// What a Mut sees along an axis that data places: elements, or for segments, programs.
  std::int64_t placed_extent(const Placement& placement) const;
  /// How far apart the tiles of a Mut start along an axis; `dyn` if one program has it all.
  std::int64_t tile_length(std::size_t mut, int axis) const;
  std::int64_t tile_count(std::size_t mut, int axis) const;
  void check_partition(std::size_t mut) const;
  Tiling tiling_of(std::size_t mut) const;
  void check_covers(std::size_t mut, const Tiling& programs) const;
  Tiling covering_tiling(Integers counts) const;
  Tiling requested_tiling(Integers extents) const;

  const ir::Function& kernel_;
  std::span<const LaunchArgument> arguments_;
  Location where_;
};

}  // namespace safetile::detail
