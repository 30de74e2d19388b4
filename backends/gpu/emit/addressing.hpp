// The addresses and bounds of accesses to tensors.
#pragma once

#include <vector>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

const Parameter& parameter_of(const Context& context, const Op& access);
/// The elements that lie between the tensor's start and `coordinate` along an axis.
Reg distance(Context& context, const Op& access, int axis, Reg coordinate);
Reg pointer_to(Context& context, const Op& access, Reg element);
/// Whether a buffer's offset, of 32 bits and no sign, can lead from any row of a load to any later one.
bool lanes_reach_any_row(const Context& context, const Op& load);

/// The runs of registers that each move in one access.
class Runs {
 public:
  Runs(const Context& context, const Op& access, const Layout& layout);
  /// Each register by itself.
  explicit Runs(const Layout& layout) : starts(layout.registers()) {}

  Point element(Point start, int i) const;
  Regs of(const RegisterTile& tile, const Point& start) const;
  /// Whether the registers of each run are one and the same.
  bool are_uniform(const RegisterTile& tile) const;

  int width = 1;
  std::vector<Point> starts;

 private:
  int axis_ = 0;
};

/// Where the elements of a load or store lie for this thread, and which of them exist.
class BlockAddressing {
 public:
  /// `flips`, if given, are xored into what this thread's number adds along each axis.
  BlockAddressing(Context& context, const Op& access, const Layout& layout, const Regs& flips = {});

  const Op& access() const { return op_; }

  struct Address {
    Reg base;
    std::int64_t offset;
  };
  Address address(const Point& point);

  /// Whether runs of `width` can be loaded from one of AMD's buffers.
  bool fits_buffer(int width) const;
  struct Buffer {
    Reg base;
    Reg offset;
  };
  /// What moves with the tile's origin goes into the base, so that a loop leaves the lanes' offsets alone.
  Buffer buffer(const Point& point, Reg wanted);

  /// Whether the element is inside the access's bounds; with `skipped_axis`, apart from its end along that axis.
  Reg exists(const Point& point, int skipped_axis = -1);
  /// The elements from `point` to the end of the bounds along an axis, cut to [0, most].
  Reg remaining(const Point& point, int axis, int most);
  /// Whether the whole tile is inside them; the same in every thread.
  Reg is_interior();
  /// Whether aligned runs of `width` along the unit axis lie wholly inside or wholly outside them.
  bool keeps_runs_whole(int width) const;

 private:
  struct Axis {
    Reg origin;
    Reg step;
    Reg low;  // no_reg where proved.
    Reg high;
    Reg own;                // The elements of the tile before this thread's first, as an i32.
    Reg first;              // This thread's first coordinate.
    bool may_start_early;   // Before the tensor.
    bool subtracts_safely;  // The distance from any element to `high` fits an i32.
  };
  Reg coordinate(const Point& point, int axis);
  Reg is_below_high(const Point& point, int axis);

  Context& context_;
  const Op& op_;
  std::vector<Axis> axes_;
  bool lanes_share_row_ = true;
};

}  // namespace safetile::detail::gpu
