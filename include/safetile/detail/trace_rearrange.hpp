// The untyped tracer's operations that move elements within tiles.
#pragma once

#include <safetile/detail/trace.hpp>
#include <safetile/detail/window.hpp>

#include <optional>

namespace safetile::detail::trace {

Var flip(const Var& tile, int axis, Location location);
Var concatenate(const Var& a, const Var& b, int axis, Location location);
Var slice(const Var& tile, const Vars& offsets, Extents shape, const AccessOptions& options, Location location);
Var with_slice(const Var& tile, const Vars& offsets, const Var& part, Location location);
Var gather(const Var& tile, const Vars& indices, const AccessOptions& options, Location location);
Var scatter(Combine how, const Var& tile, const Vars& indices, const Var& values, const std::optional<Var>& mask,
            Location location);

}  // namespace safetile::detail::trace
