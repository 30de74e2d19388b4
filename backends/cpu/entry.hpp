// What an object file exports. It needs nothing else to run, so its bytes alone can be cached.
// Exported kernels are compiled against all that is here, and against the layout of ir::Argument.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/arguments.hpp"

namespace safetile::detail::cpu {

/// Runs the programs in [begin, end) in order, and returns the first check that failed, or `no_fault`.
using Entry = std::int32_t(const ir::Argument* arguments, const std::int64_t* grid, std::int64_t begin,
                           std::int64_t end, std::byte* scratch);
static_assert(sizeof(ir::Argument) == 112 && offsetof(ir::Argument, strides) == 56);
inline constexpr std::int32_t no_fault = -1;
inline constexpr const char* entry_symbol = "safetile_run";
/// Imported by a kernel that prints: ir::print_line.
inline constexpr const char* print_symbol = "safetile_print";
/// In an exported kernel, where the loader puts the address of that.
inline constexpr const char* print_pointer_symbol = "safetile_print_pointer";

// Two 64-bit constants: the scratch memory of one thread, and the fewest programs worth giving to another thread.
inline constexpr const char* scratch_bytes_symbol = "safetile_scratch_bytes";
inline constexpr const char* grain_symbol = "safetile_grain";

}  // namespace safetile::detail::cpu
