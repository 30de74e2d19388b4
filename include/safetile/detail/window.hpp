// The part of a tensor parameter that a Ref, Mut or Atomic stands for, and the untyped accesses through it.
#pragma once

#include <safetile/detail/trace.hpp>

#include <optional>
#include <vector>

namespace safetile::detail::trace {

using Vars = std::vector<Var>;

struct AccessOptions {
  std::optional<Var> pad{};
  std::optional<Var> mask{};
};

class Window {
 public:
  /// All that the program sees of a parameter.
  explicit Window(int parameter);

  Window drop_first_axis(const Var& position, Location location) const;
  Window slice(int axis, const Var& begin, const Var& end, Location location) const;

  Var extent(int axis, Location location) const;
  Var owned_index(int axis, Location location) const;
  Var owned_origin(int axis, Location location) const;
  /// One of the three queries about a segment.
  Var segment(Opcode query, Location location) const;
  /// Element offsets of the tile at `index`.
  static Vars tile_offsets(const Vars& index, Extents shape, Location location);
  /// Which elements of a tile exist. Here and below, no offsets means the window's first element.
  Var valid(const Vars& offsets, Extents shape, Location location) const;

  Var load(const Vars& offsets, Extents shape, const AccessOptions& options, Location location) const;
  /// Neighbours in the tile lie `steps` apart. Only for a Ref.
  Var load_strided(const Vars& offsets, Extents steps, Extents shape, const AccessOptions& options,
                   Location location) const;
  Var load_like(const Window& owned, Extents shape, const AccessOptions& options, Location location) const;
  void store(const Vars& offsets, const Var& tile, const std::optional<Var>& mask, Location location) const;

  Var gather(const Vars& indices, const AccessOptions& options, Location location) const;
  void scatter(const Vars& indices, const Var& tile, const std::optional<Var>& mask, Location location) const;
  Var atomic(Combine how, const Vars& indices, const Var& tile, const std::optional<Var>& expected,
             const std::optional<Var>& mask, Location location) const;

  /// Through a raw pointer, and not atomic.
  Var load_raw(const Var& offsets, const AccessOptions& options, Location location) const;
  void store_raw(const Var& offsets, const Var& tile, const std::optional<Var>& mask, Location location) const;

 private:
  friend class WindowAccess;

  struct Axis {
    Var first;  // The window covers [first, first + length) of what the program sees.
    Var length;
    Var extent;                     // What `extent` answers: for a tiled axis of a Mut, the whole tensor's.
    std::optional<Var> position{};  // Set once the axis is dropped.
  };

  /// The tensor axis behind a visible one.
  int tensor_axis(int axis, Location location) const;

  int parameter_;
  std::vector<Axis> axes_;
};

}  // namespace safetile::detail::trace
