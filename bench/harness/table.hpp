#pragma once

#include <span>

#include "bench/harness/comparison.hpp"

namespace safetile::bench {

/// Prints one line for each result: both speeds, their ratio, and whether that meets the goal.
void print_table(std::span<const Result> results);

}  // namespace safetile::bench
