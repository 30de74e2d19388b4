// Loops, branches and contracts inside a kernel. Variables assigned in a loop or a branch are carried by it.
#pragma once

#include <safetile/tile.hpp>

#include <iterator>
#include <string_view>
#include <type_traits>

namespace safetile {
namespace detail {

class Range {
 public:
  class Iterator {
   public:
    explicit Iterator(const Range& range)
        : loop_(range.begin_.traced(), range.end_.traced(), range.step_.traced(), range.location_) {}

    Index operator*() const { return {FromTrace{}, loop_.index()}; }
    void operator++() { loop_.advance(); }
    bool operator==(std::default_sentinel_t /*end*/) const { return loop_.is_finished(); }

   private:
    trace::CountedLoop loop_;
  };

  Range(const Index& begin, const Index& end, const Index& step, Location location)
      : begin_(begin), end_(end), step_(step), location_(location) {}

  Iterator begin() const { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }

 private:
  Index begin_;
  Index end_;
  Index step_;
  Location location_;
};

}  // namespace detail

/// For a range-based `for` loop from `begin` up to `end`, or down to it with a negative step.
inline detail::Range range(const Index& begin, const Index& end, const Index& step = 1,
                           detail::Location location = detail::Location::here()) {
  return {begin, end, step, location};
}

/// For a range-based `for` loop over 0, 1, ..., count - 1.
inline detail::Range range(const Index& count, detail::Location location = detail::Location::here()) {
  return {0, count, 1, location};
}

/// Runs one of two lambdas, by a scalar condition. If both return a tile, so does this.
template <std::invocable Then, std::invocable Otherwise>
auto if_(const Scalar<bool>& condition, Then then, Otherwise otherwise,  // NOLINT(readability-identifier-naming)
         detail::Location location = detail::Location::here()) {
  using Result = std::remove_cvref_t<std::invoke_result_t<Then>>;
  if constexpr (std::is_void_v<Result>) {
    detail::trace::branch(condition.traced(), detail::trace::Callback(then), detail::trace::Callback(otherwise),
                          location);
  } else {
    static_assert(detail::AnyTile<Result>, "return a tile from the arms of st::if_, or assign to variables in them");
    Result result(location);
    if_(condition, [&] { result = then(); }, [&] { result = otherwise(); }, location);
    return result;
  }
}

/// Runs a lambda if a scalar condition holds.
template <std::invocable Then>
void if_(const Scalar<bool>& condition, Then then,  // NOLINT(readability-identifier-naming)
         detail::Location location = detail::Location::here()) {
  if_(condition, [&] { then(); }, [] {}, location);
}

/// Runs `body` for as long as the lambda `condition` returns a true scalar.
template <class Condition, std::invocable Body>
void while_(Condition condition, Body body,  // NOLINT(readability-identifier-naming)
            detail::Location location = detail::Location::here()) {
  static_assert(std::invocable<Condition>, "give st::while_ its condition as a lambda, as in [&] { return i < n; }");
  Scalar<bool> again(location);
  auto turn = [&] {
    again = condition();
    if_(again, [&] { body(); }, location);
  };
  detail::trace::do_while(detail::trace::Callback(turn), again.traced(), location);
}

/// This program's position along an axis of the grid.
inline Index program_id(int axis, detail::Location location = detail::Location::here()) {
  return {detail::FromTrace{}, detail::trace::program_id(axis, location)};
}

/// Refuses each launch for which a condition on extents and scalar arguments is false, with a ShapeError.
inline void require(const Scalar<bool>& condition, std::string_view why,
                    detail::Location location = detail::Location::here()) {
  detail::trace::require(condition.traced(), why, location);
}

/// Raises KernelError if any element of the condition is false when the kernel runs.
template <int... S>
void check(const Tile<bool, S...>& condition, std::string_view why,
           detail::Location location = detail::Location::here()) {
  detail::trace::check(condition.traced(), why, location);
}

}  // namespace safetile
