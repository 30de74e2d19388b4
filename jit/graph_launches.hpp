// In a graph, fills and copies are launches, so that they are nodes like any other.
#pragma once

#include "runtime/graph/graph_step.hpp"

namespace safetile::detail {

/// For a row-major target.
GraphStep fill_by_launch(const TensorData& target, Bits value);
/// For two views of one shape on one device.
GraphStep copy_by_launch(const TensorData& target, const TensorData& source);

}  // namespace safetile::detail
