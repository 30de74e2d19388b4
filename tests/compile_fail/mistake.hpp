#pragma once

#include <safetile/safetile.hpp>

#ifdef TWINS
#define MISTAKE(wrong, right) right
#else
#define MISTAKE(wrong, right) wrong
#endif

namespace st = safetile;
using st::dyn;
