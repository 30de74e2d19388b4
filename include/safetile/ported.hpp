// All that a header written by safetile-port needs.
#pragma once

#include <safetile/grid.hpp>
#include <safetile/safetile.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
