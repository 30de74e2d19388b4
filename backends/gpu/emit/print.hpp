#pragma once

#include "backends/gpu/emit/context.hpp"

namespace safetile::detail::gpu {

/// Prints each element once, from the first thread that holds it.
void emit_print(Context& context, const Op& print, const Layout& layout);

}  // namespace safetile::detail::gpu
