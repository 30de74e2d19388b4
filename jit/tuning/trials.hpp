// Timing candidates against each other, without changing what the program can see.
#pragma once

#include <span>

#include "jit/tuning/progress.hpp"
#include "jit/tuning/record.hpp"
#include "runtime/task.hpp"

namespace safetile::detail::tuning {

/// `tasks` are prepared, or null; none is run itself. One that fails while it runs gets no time. Throws as
/// Scratch::allocate does.
Microseconds time_candidates(std::span<const std::unique_ptr<Task>> tasks, Progress& progress);

/// Microseconds since any fixed moment.
using Clock = double (*)();
/// For tests. Null restores the real one.
void set_clock(Clock clock);

}  // namespace safetile::detail::tuning
