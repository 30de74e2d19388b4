#pragma once

#include <string>
#include <vector>

namespace safetile {

/// What a compiled kernel uses. Fields that do not apply to its target are zero or empty.
struct Resources {
  int threads = 0;                    ///< Threads in a block.
  int registers = 0;                  ///< Registers of each thread.
  int spill_bytes = 0;                ///< Local memory of each thread.
  int shared_bytes = 0;               ///< Shared memory of a block.
  int stages = 0;                     ///< Depth of the deepest load pipeline.
  int cluster = 0;                    ///< Blocks that share multicast loads.
  std::string schedule;               ///< "plain", "multistage", "warp_specialized", "ping_pong" or "interleave".
  std::vector<std::string> checks;    ///< The bounds checks that could not be proved, each with file and line.
  std::vector<std::string> warnings;  ///< What the vendor's compiler said about speed.
};

}  // namespace safetile
