// The facts about a launch that code may be compiled for. Launches with equal facts share one binary.
#pragma once

#include <safetile/detail/parameter.hpp>
#include <safetile/options.hpp>

#include <cstdint>
#include <vector>

#include "ir/arguments.hpp"

namespace safetile::detail::ir {

/// The widest access, in bytes, that alignment is tracked for.
inline constexpr int vector_bytes = 16;
/// In a narrow launch no extent, grid extent or element offset is above this.
inline constexpr std::int64_t narrow_limit = (std::int64_t{1} << 31) - (std::int64_t{1} << 20);

struct ArgumentFacts {
  /// An axis along which elements are adjacent, or -1.
  std::int8_t unit_axis = -1;
  /// A power of two, up to vector_bytes, that divides the address and every other axis's stride in bytes.
  std::uint8_t alignment = 1;
  /// Rows along `unit_axis` are a multiple of vector_bytes long.
  bool whole_vectors = false;
  /// No axis is empty, and none with several elements has a stride below 1: a copy engine can describe it.
  bool regular = false;
  PartitionMap partition{};
  /// Some programs may own nothing of this Mut.
  bool has_spare_programs = false;
  /// A power of two, up to vector_bytes, that divides an integer Scalar or the length of a Mut's chunks.
  std::uint8_t scalar_divisor = 1;

  friend bool operator==(const ArgumentFacts&, const ArgumentFacts&) = default;
};

struct Specialization {
  std::vector<ArgumentFacts> arguments;
  /// Extents and offsets fit 32 bits, with room for a tile past the end; so do the number of programs and the origin
  /// of each one's tiles.
  bool narrow = true;
  /// Grid axes from this one on have one program.
  std::int8_t grid_rank = 0;
  /// Bit i: grid axis i has an even number of programs. Worth tracking only where loads can be multicast.
  std::uint8_t even_grid_axes = 0;
  /// False under st::unsafe::without_checks.
  bool checked = true;
  /// A node of a graph, which may start while the kernel before it still runs, on a target that allows that.
  bool starts_early = false;
  /// There are no more programs than this.
  std::int64_t most_programs = std::int64_t{1} << 62;
  Options options{};

  friend bool operator==(const Specialization&, const Specialization&) = default;
};

/// The facts about one tensor, but for its partition. The stride of an axis of extent 1 never matters.
ArgumentFacts describe_argument(const Parameter& parameter, const Argument& argument);
bool is_narrow(const Parameter& parameter, const Argument& argument);
/// The scalar_divisor for a Scalar that is a stride: one of few, so that a kernel has few binaries.
constexpr std::uint8_t stride_class(Bits stride) {
  return stride % vector_bytes == 0 ? vector_bytes : stride % 4 == 0 ? 4 : 1;
}
std::uint8_t even_axes(const Grid& grid);

/// Facts for dense, aligned, row-major arguments in blocked partitions, for compiling with no launch at hand.
Specialization assume_dense(const std::vector<Parameter>& parameters, const Options& options);

}  // namespace safetile::detail::ir
