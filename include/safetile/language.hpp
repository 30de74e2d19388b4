// Everything that is written inside a kernel.
#pragma once

#include <safetile/control.hpp>
#include <safetile/errors.hpp>
#include <safetile/fast_math.hpp>
#include <safetile/indexed_access.hpp>
#include <safetile/kernel.hpp>
#include <safetile/math.hpp>
#include <safetile/operators.hpp>
#include <safetile/parameters.hpp>
#include <safetile/print.hpp>
#include <safetile/rearrange.hpp>
#include <safetile/reduce.hpp>
#include <safetile/scan.hpp>
#include <safetile/sort.hpp>
#include <safetile/tile.hpp>
#include <safetile/tile_access.hpp>
