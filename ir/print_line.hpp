// The `print` operation on the host, shared by the reference, the CPU back end and the simulator.
#pragma once

#include <safetile/detail/dtype.hpp>

namespace safetile::detail::ir {

/// Writes to stdout in one piece. `format` is as the tracer makes it, and takes one of `values` for each conversion.
void print_line(const char* format, const Bits* values) noexcept;

}  // namespace safetile::detail::ir
