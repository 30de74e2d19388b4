// Rewrites accesses in the coordinates of their views, and as rectangles where they are.
#pragma once

#include "translate/lift/passes/find_view.hpp"

namespace safetile::detail::port::lifter {

/// A rectangle's `name` is "whole" for a Mut's own tile, "like" for the place of the tile of the Mut in `bits`, "tile"
/// if its coordinates count tiles, and "at" if they count elements.
void enter_views(Kernel& kernel, Algebra& algebra, const std::map<int, View>& views);

/// Whether the accesses have a rectangle among them, without which a view only hides what the original said.
bool has_rectangle(const Kernel& kernel, Algebra& algebra, const View& view);

}  // namespace safetile::detail::port::lifter
