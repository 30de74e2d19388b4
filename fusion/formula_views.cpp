// Loads, and how an element of one view is found in another.
#include <algorithm>
#include <numeric>

#include "fusion/formula.hpp"

namespace safetile::detail::fusion {

int Formulas::number_of(const View& view) {
  const auto number = static_cast<int>(std::ranges::find(views_, view, &KnownView::view) - views_.begin());
  if (number == std::ssize(views_)) {
    Exprs coordinates;
    for (const std::int64_t extent : view.layout.shape()) coordinates.push_back(variable(extent));
    views_.push_back({view, std::move(coordinates)});
  }
  return number;
}

Expr Formulas::is_inside(const View& view, const Exprs& indices) {
  Expr inside = truth(true);
  for (int axis = 0; axis < view.layout.rank; ++axis) {
    inside = both(inside, less(index(-1), indices[axis]));
    inside = both(inside, less(indices[axis], index(view.layout.extents[axis])));
  }
  return inside;
}

Expr Formulas::load(const View& view, Exprs indices, Expr padding) {
  const Expr inside = is_inside(view, indices);
  if (padding == nullptr || inside->is_constant(1)) padding = constant(view.dtype, 0);
  if (inside->is_constant(0)) return padding;
  // A tile has one value for all of its padding.
  if (!padding->variables.empty()) return select(inside, load(view, std::move(indices)), padding);
  indices.push_back(padding);
  return intern({.kind = Kind::load, .dtype = view.dtype, .number = number_of(view), .args = std::move(indices)});
}

Expr Formulas::at(Expr root, const View& view, const Exprs& indices) {
  Substitution substitution;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) substitution[coordinates(view)[axis]] = indices[axis];
  substitution.erase(index(0));
  return substitute(root, substitution);
}

Expr Formulas::address(const View& view, const Exprs& indices) {
  Linear offset{view.layout.offset};
  for (int axis = 0; axis < view.layout.rank; ++axis) offset.add(Linear::of(indices[axis]), view.layout.strides[axis]);
  return sum(std::move(offset));
}

Expr Formulas::address(Expr load) {
  return is_inside(view_of(load), load->args)->is_constant(1) ? address(view_of(load), load->args) : nullptr;
}

std::optional<Exprs> Formulas::position(const View& view, Expr address) {
  const Layout& layout = view.layout;
  std::vector<int> axes(layout.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](int axis) { return layout.strides[axis]; });
  Exprs indices(layout.rank, index(0));
  Expr rest = sub(address, index(layout.offset));
  for (const int axis : axes) {
    if (layout.extents[axis] == 1) continue;
    if (layout.strides[axis] <= 0 || rest->range.min < 0) return std::nullopt;
    indices[axis] = quotient(rest, layout.strides[axis]);
    rest = remainder(rest, layout.strides[axis]);
  }
  return rest->is_constant(0) && is_inside(view, indices)->is_constant(1) ? std::optional(indices) : std::nullopt;
}

std::optional<View> Formulas::view_with(const View& like, Expr address, const Exprs& indices) {
  Linear offset = Linear::of(address);
  if (indices.size() > max_rank || !address->range.is_within({like.layout.offset, like.last()})) return std::nullopt;
  View view{like.storage, like.dtype, {.rank = static_cast<int>(indices.size()), .offset = offset.constant}};
  for (int axis = 0; axis < view.layout.rank; ++axis) {
    if (indices[axis]->range.min != 0 || offset.terms[indices[axis]] < 0) return std::nullopt;
    view.layout.extents[axis] = static_cast<std::int64_t>(indices[axis]->range.max) + 1;
    view.layout.strides[axis] = offset.terms.extract(indices[axis]).mapped();
  }
  return offset.terms.empty() ? std::optional(view) : std::nullopt;
}

}  // namespace safetile::detail::fusion
