#pragma once

#include <safetile/detail/task.hpp>

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace safetile::detail {

/// Takes each view of one tensor to the same view of another.
class Rebinding {
 public:
  /// Changes nothing.
  Rebinding() = default;
  /// Throws unless the two can stand for each other.
  Rebinding(TensorData old, TensorData replacement);
  /// For the tuner's trials, which are in no graph: each view that has storage becomes what `substitute` returns.
  using Substitute = std::function<TensorData(const TensorData&)>;
  explicit Rebinding(Substitute substitute) : substitute_(std::move(substitute)) {}

  bool is_for_trial() const { return static_cast<bool>(substitute_); }
  /// Whether a view has elements of the old tensor.
  bool affects(const TensorData& view) const;
  /// Throws ShapeError for a view that is affected and has no counterpart.
  TensorData operator()(const TensorData& view) const;
  std::vector<LaunchArgument> operator()(std::span<const LaunchArgument> arguments) const;
  /// Whether it has changed any view.
  bool was_used() const { return was_used_; }

 private:
  std::optional<Layout> carry_by_shift(const TensorData& view) const;
  std::optional<Layout> carry_by_position(const Layout& view) const;

  TensorData old_;
  TensorData replacement_;
  Substitute substitute_;
  mutable bool was_used_ = false;
};

}  // namespace safetile::detail
