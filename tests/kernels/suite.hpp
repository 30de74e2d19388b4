// What every file of the kernel suite needs.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_container_properties.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tests/support/devices.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/placed.hpp"

CATCH_REGISTER_ENUM(safetile::test::Layout, safetile::test::Layout::aligned, safetile::test::Layout::transposed,
                    safetile::test::Layout::dense, safetile::test::Layout::unaligned, safetile::test::Layout::strided)

namespace safetile::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::MessageMatches;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

}  // namespace safetile::test

/// Checks the elements of a Placed output, and the bytes around them.
#define CHECK_HOLDS(output, ...) CHECK_THAT((output).difference(__VA_ARGS__), Catch::Matchers::IsEmpty())
