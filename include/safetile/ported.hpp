// All that a header written by safetile-port needs.
#pragma once

#include <safetile/grid.hpp>
#include <safetile/lanes.hpp>
#include <safetile/safetile.hpp>
#include <safetile/strided.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
