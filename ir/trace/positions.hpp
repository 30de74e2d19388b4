// Turns coordinates within a tile into the positions that `extract` and `insert` take.
#pragma once

#include "ir/builder.hpp"

namespace safetile::detail::trace {

/// Each element's coordinate along `axis`, in a tile whose other extents are 1.
ir::Value coordinate_along(ir::Builder& builder, const ir::Shape& shape, int axis);
ir::Values coordinates_of(ir::Builder& builder, const ir::Shape& shape);

/// Whether the coordinates lie inside a tile of `shape`.
ir::Value is_inside(ir::Builder& builder, const ir::Shape& shape, const ir::Values& coordinates);
/// The row-major position of the element of a `shape` tile that is nearest to the coordinates.
ir::Value nearest_position(ir::Builder& builder, const ir::Shape& shape, const ir::Values& coordinates);

/// A tile like `tile` but for its extent along `axis`, whose elements come from `sources` along that axis.
ir::Value pick_along(ir::Builder& builder, ir::Value tile, int axis, ir::Value sources);
ir::Value flipped(ir::Builder& builder, ir::Value tile, int axis);

}  // namespace safetile::detail::trace
