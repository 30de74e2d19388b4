// The tensor parameters of a kernel. Each lists the extents that one program sees.
#pragma once

#include <safetile/detail/access_arguments.hpp>
#include <safetile/detail/forbid.hpp>
#include <safetile/detail/parameter.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace safetile {

template <class T, int... E>
class Ref;
template <class T, int... E>
class Mut;
template <class T, int... E>
class Atomic;

/// The value that a load gives for elements that are masked or lie outside the tensor; 0 by default.
template <detail::TileOrNumber X>
detail::Pad<X> pad(const X& value) {
  static_assert(std::is_same_v<detail::ShapeOfOperand<X>, detail::ShapeOf<>>, "pad with a number or a scalar");
  return {value};
}

/// Limits an access to the elements where `condition` holds.
template <class T, int... S>
detail::Mask<S...> mask(const Tile<T, S...>& condition) {
  detail::check_element<detail::Accepts::truths, T>();
  return {condition};
}

/// Says that an access is meant for every element of its tile.
inline constexpr detail::All all{};

namespace detail {

template <ParameterKind Kind, class T, int... E>
using ParameterType = std::conditional_t<Kind == ParameterKind::ref, Ref<T, E...>,
                                         std::conditional_t<Kind == ParameterKind::mut, Mut<T, E...>, Atomic<T, E...>>>;

template <ParameterKind Kind>
constexpr void check_writable() {
  static_assert(Kind != ParameterKind::ref,
                "a Ref is read-only: declare the parameter as st::Mut, and pass st::partition(t)");
}

template <ParameterKind Kind>
constexpr void check_not_atomic() {
  static_assert(Kind != ParameterKind::atomic,
                "write an Atomic by index: use st::atomic_store, or st::atomic_add and its kin");
}

template <int... E>
constexpr void check_fixed() {
  static_assert(
      ((E != dyn) && ...),
      "a dyn axis has no tile extent: use st::load_tile, st::store_tile and st::valid_tile with a tile shape");
}

/// What Ref, Mut and Atomic have in common.
template <ParameterKind Kind, class T, int... E>
class Region {
  static_assert(
      Element<T> && !std::is_const_v<T>,
      "a tensor holds bool, an integer of 8 to 64 bits, float, double or one of st's narrow floats, with no const");
  static_assert(((E > 0 || E == dyn) && ...), "give each axis an extent of at least 1, or st::dyn");
  static_assert(sizeof...(E) <= max_rank, "use at most 6 axes");

  template <int... S>
  using Option = LoadOption<T, ShapeOf<S...>>;
  template <class U, int... S>
  using Fixed = Tile<U, (S == dyn ? 1 : S)...>;

 public:
  using element_type = T;
  static constexpr int rank = sizeof...(E);

  Region(FromTrace /*tag*/, trace::Window window) : window_(std::move(window)) {}
  Region(const Region&) = default;
  Region(Region&&) = default;  // NOLINT(performance-noexcept-move-constructor): it records into the trace.
  ~Region() = default;
  // Which tensor a variable stands for cannot depend on a traced loop or branch.
  Region& operator=(const Region&) = delete;

  /// The length of an axis of the whole tensor, or of the slice, window or segment that this is all of.
  Index extent(int axis, Location location = Location::here()) const {
    return {FromTrace{}, window_.extent(axis, location)};
  }

  /// Drops the first axis. At a position outside it, nothing of the result exists.
  auto operator[](const LocatedIndex& position) const {
    static_assert(rank > 0, "this has no axis left to drop: read it with load()");
    return without_first<E...>(window_.drop_first_axis(position.value.traced(), position.location));
  }

  /// Narrows an axis to [begin, end), cut to what this reaches.
  auto slice(int axis, const Index& begin, const Index& end, Location location = Location::here()) const {
    return ParameterType<Kind, T, (E * 0 + dyn)...>(FromTrace{},
                                                    window_.slice(axis, begin.traced(), end.traced(), location));
  }

  /// Reads all that this program sees.
  auto load(const Option<E...>& first = {}, const Option<E...>& second = {},
            Location location = Location::here()) const {
    check_fixed<E...>();
    return Fixed<T, E...>(FromTrace{},
                          window_.load({}, {E...}, merge(first.options, second.options, location), location));
  }

  /// Reads the elements at the coordinates that this program owns in `owned`. With no pad, extents must be equal.
  template <ParameterKind OwnedKind, class U, int... S>
  auto load_like(const Region<OwnedKind, U, S...>& owned, const std::type_identity_t<Option<S...>>& first = {},
                 const std::type_identity_t<Option<S...>>& second = {}, Location location = Location::here()) const {
    static_assert(OwnedKind == ParameterKind::mut, "give load_like the Mut whose tile this should match");
    static_assert(sizeof...(S) == rank, "give load_like a Mut of the same rank, or use st::load_tile");
    check_fixed<S...>();
    return Fixed<T, S...>(FromTrace{}, window_.load_like(owned.traced(), {S...},
                                                         merge(first.options, second.options, location), location));
  }

  /// Reads one element: an index for each axis, then st::pad and st::mask if wanted.
  template <class... Rest>
  Scalar<T> at(const LocatedIndex& first, const Rest&... rest) const {
    static_assert((1 + ... + int{TileOrNumber<Rest>}) == rank, "give one index for each axis of the tensor");
    trace::Vars indices{first.value.traced()};
    std::optional<trace::AccessOptions> options(std::in_place);
    [[maybe_unused]] const auto take = [&]<class X>(const X& argument) {
      if constexpr (TileOrNumber<X>) {
        indices.push_back(convert_at<Index>(argument, first.location).traced());
      } else {
        options.emplace(merge(*options, Option<>(argument).options, first.location));
      }
    };
    (take(rest), ...);
    return {FromTrace{}, window_.gather(indices, *options, first.location)};
  }

  /// Reads the one element of a tensor of rank 0.
  Scalar<T> at(Location location = Location::here()) const {
    static_assert(rank == 0, "give one index for each axis of the tensor");
    return {FromTrace{}, window_.gather({}, {}, location)};
  }

  /// Writes this program's tile, but for the elements that lie outside the tensor.
  void store(const Stored<T, (E == dyn ? 1 : E)...>& value, const MaskArgument<ShapeOf<E...>>& mask = all,
             Location location = Location::here()) const
    requires(Kind == ParameterKind::mut && ((E != dyn) && ...))
  {
    window_.store({}, value.tile.traced(), mask.var, location);
  }

  template <class... Arguments>
  void store(const Arguments&... /*arguments*/) const
    requires(Kind != ParameterKind::mut || ((E == dyn) || ...))
  {
    check_writable<Kind>();
    check_not_atomic<Kind>();
    if constexpr (Kind == ParameterKind::mut) check_fixed<E...>();
  }

  /// For safetile's own headers.
  const trace::Window& traced() const { return window_; }

 private:
  template <int First = 1, int... Rest>
  static auto without_first(trace::Window window) {
    return ParameterType<Kind, T, Rest...>(FromTrace{}, std::move(window));
  }

  trace::Window window_;
};

}  // namespace detail

/// A tensor that the program may read anywhere.
template <class T, int... E>
class Ref : public detail::Region<detail::ParameterKind::ref, T, E...> {
 public:
  using detail::Region<detail::ParameterKind::ref, T, E...>::Region;
};

/// The tile of a partitioned tensor that this program alone may read and write.
template <class T, int... E>
class Mut : public detail::Region<detail::ParameterKind::mut, T, E...> {
 public:
  using detail::Region<detail::ParameterKind::mut, T, E...>::Region;
  Mut(Mut&&) = default;  // NOLINT(performance-noexcept-move-constructor): it records into the trace.
  ~Mut() = default;
  SAFETILE_NO_COPY(Mut, a_Mut_cannot_be_copied_pass_it_by_reference, "a Mut cannot be copied: pass it by reference")

  /// The position of this program's tile among the tiles along an axis. Where that axis is cut into segments: among
  /// the tiles of its segment, or if the axis is dyn, among the segments.
  Index index(int axis, detail::Location location = detail::Location::here()) const {
    return {detail::FromTrace{}, this->traced().owned_index(axis, location)};
  }

  /// The coordinate of the first element of this program's tile along an axis, where load_like starts to read.
  Index origin(int axis, detail::Location location = detail::Location::here()) const {
    return {detail::FromTrace{}, this->traced().owned_origin(axis, location)};
  }

  /// For st::partition(t).segments(axis, offsets): the number s of the segment that this program works in.
  Index segment(detail::Location location = detail::Location::here()) const {
    return {detail::FromTrace{}, this->traced().segment(detail::Opcode::segment_index, location)};
  }
  /// offsets[s].
  Index segment_begin(detail::Location location = detail::Location::here()) const {
    return {detail::FromTrace{}, this->traced().segment(detail::Opcode::segment_begin, location)};
  }
  /// offsets[s + 1].
  Index segment_end(detail::Location location = detail::Location::here()) const {
    return {detail::FromTrace{}, this->traced().segment(detail::Opcode::segment_end, location)};
  }

  /// Which elements of this program's tile lie inside the tensor.
  auto valid(detail::Location location = detail::Location::here()) const {
    detail::check_fixed<E...>();
    return Tile<bool, (E == dyn ? 1 : E)...>(detail::FromTrace{}, this->traced().valid({}, {E...}, location));
  }
};

/// A tensor that every program may read and write anywhere, each access being atomic.
template <class T, int... E>
class Atomic : public detail::Region<detail::ParameterKind::atomic, T, E...> {
 public:
  using detail::Region<detail::ParameterKind::atomic, T, E...>::Region;
};

}  // namespace safetile
