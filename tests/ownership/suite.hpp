// What the tests of ownership by data share.
#pragma once

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <cstdint>
#include <vector>

#include "tests/support/devices.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {

using Longs = std::vector<std::int64_t>;

template <int... E>
const Kernel copy_ints{"copy", [](Mut<int, E...> z, Ref<int, (E * 0 + dyn)...> x) { z.store(x.load_like(z)); }};

}  // namespace safetile::testing
