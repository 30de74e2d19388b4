#pragma once

#include <safetile/detail/task.hpp>

#include <optional>
#include <span>
#include <vector>

namespace safetile::detail {

/// Takes each view of one tensor to the same view of another.
class Rebinding {
 public:
  /// Changes nothing.
  Rebinding() = default;
  /// Throws unless the two can stand for each other.
  Rebinding(TensorData old, TensorData replacement);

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
  mutable bool was_used_ = false;
};

}  // namespace safetile::detail
