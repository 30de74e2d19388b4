// Moves tiles between registers and shared memory, in the widest accesses that the two layouts allow.
#pragma once

#include <map>
#include <vector>

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// A run-time number whose bits select bases, as the thread's number does.
struct Selector {
  Reg index = no_reg;
  Bases bases;
};

/// A register and the bytes to add to it.
struct SharedAddress {
  Reg base = no_reg;
  int offset = 0;
};

SharedAddress shared_address(ThreadBuilder& builder, const SharedTile& tile, const std::vector<Selector>& selectors,
                             const Point& point);

/// One thread's accesses to a shared tile. The caller marks the hazards.
class SharedAccess {
 public:
  enum class Direction : std::uint8_t { read, write };

  /// `origin` moves the registers' tile within the shared one at run time.
  SharedAccess(Context& context, const SharedTile& tile, const Layout& layout, DType dtype, Direction direction,
               const Selector& origin = {});

  /// The element at `point`, loaded with its neighbours unless it came with theirs.
  Reg read(const Point& point);
  /// Stores the group that starts at `point`, if one does.
  void write(const RegisterTile& source, const Point& point, Reg guard);

 private:
  bool use_matrices(Direction direction);
  void choose_swap();
  Point first_of_group(Point point) const;
  Regs load_group(const Point& first);

  Context& context_;
  SharedTile tile_;
  Layout layout_;
  DType dtype_;
  Bases group_;  // The register bits that one access covers, in the order of its registers.
  std::vector<Selector> selectors_;
  // To reach other banks, the lanes that have one coordinate bit read the two sides of a register bit in the other
  // order, and then swap them back.
  Basis swapping_lanes_;
  Basis swapped_;
  bool matrices_ = false;
  bool transposed_ = false;
  std::map<Point, Reg> loaded_;
};

/// These two mark their hazards.
void write_shared(Context& context, const SharedTile& tile, const RegisterTile& source);
RegisterTile read_shared(Context& context, const SharedTile& tile, const Layout& layout, DType dtype);

/// The same tiles in another layout, through shared memory. Only the first copy of an element is read.
std::vector<RegisterTile> exchange(Context& context, const std::vector<RegisterTile>& sources, const Layout& to);
/// The same tile in another layout, through shared memory unless each thread already holds what it needs.
RegisterTile convert(Context& context, const RegisterTile& source, const Layout& to);

}  // namespace safetile::detail::gpu
