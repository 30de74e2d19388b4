// CUDA's ways for threads to cooperate, on a tile whose elements in row-major order are the threads of a block.
#pragma once

#include <safetile/lanes/block.hpp>
#include <safetile/lanes/private_array.hpp>
#include <safetile/lanes/warp.hpp>
