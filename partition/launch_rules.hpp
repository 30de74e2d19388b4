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

namespace safetile::detail {

/// A launch's programs.
struct Tiling {
  ir::Grid grid = ir::single_program;
  /// Later axes have one program, whatever the sizes of the arguments.
  int rank = 0;
};

/// Each check throws an error that names the kernel, the line, the argument and the remedy.
class LaunchRules {
 public:
  LaunchRules(const ir::Function& kernel, std::span<const LaunchArgument> arguments, Location where)
      : kernel_(kernel), arguments_(arguments), where_(where) {}

  /// No tensor is moved from, fixed extents match, and numbers fit.
  void check_arguments() const;
  /// The grid that the Muts agree on, or else the one that was asked for.
  Tiling infer_tiling(const std::optional<std::vector<std::int64_t>>& requested) const;
  /// No written argument overlaps itself or another.
  void check_disjoint(std::span<const Footprint> footprints) const;

  /// "kernel 'name' at file.cpp:12: what".
  std::string message(std::string_view what) const;
  /// "argument 1 (Ref<f32, dyn>)".
  std::string argument_name(std::size_t index) const;

 private:
  /// What a Mut sees along an axis that data places: elements, or for segments, programs.
  std::int64_t placed_extent(const Placement& placement) const;
  Tiling tiling_of(std::size_t mut) const;
  Tiling requested_tiling(Integers extents) const;

  const ir::Function& kernel_;
  std::span<const LaunchArgument> arguments_;
  Location where_;
};

}  // namespace safetile::detail
