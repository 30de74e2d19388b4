// What the real compilers make of the ping-pong schedule.
#include <algorithm>
#include <sstream>
#include <vector>

#include "tests/amd/compiler.hpp"

namespace safetile::test {
namespace {

struct BasicBlock {
  bool is_in_loop = false;
  std::vector<std::string> instructions{};
};

// The listing begins each block with a label or a comment, and says there whether it lies in a loop.
std::vector<BasicBlock> split_into_blocks(const std::string& listing) {
  std::vector<BasicBlock> blocks(1);
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".LBB") || line.starts_with("; %bb.")) {
      blocks.push_back({line.find("Loop") != std::string::npos});
    } else if (line.size() > 1 && line[0] == '\t' && line[1] != '.' && line[1] != ';') {
      blocks.back().instructions.push_back(line.substr(1));
    }
  }
  return blocks;
}

// A barrier that some waves branch around.
bool is_extra_barrier(const BasicBlock& block) {
  return std::ranges::count(block.instructions, "s_barrier") == 1 &&
         std::ranges::all_of(block.instructions, [](const std::string& instruction) {
    return instruction == "s_barrier" || instruction.starts_with("s_waitcnt");
  });
}

struct LoopCounts {
  int products = 0;
  int products_with_priority = 0;
  int raises = 0;
  int drops = 0;
  int other_vector_arithmetic = 0;
};

LoopCounts count_loop(const std::vector<BasicBlock>& blocks) {
  LoopCounts counts;
  for (const BasicBlock& block : blocks) {
    if (!block.is_in_loop) continue;
    for (const std::string& instruction : block.instructions) {
      counts.raises += instruction == "s_setprio 1" ? 1 : 0;
      counts.drops += instruction == "s_setprio 0" ? 1 : 0;
      if (instruction.starts_with("v_mfma")) {
        ++counts.products;
        counts.products_with_priority += counts.raises - counts.drops;
      } else if (instruction.starts_with("v_")) {
        ++counts.other_vector_arithmetic;
      }
    }
  }
  return counts;
}

TEST_CASE("the machine code of a large GEMM keeps the ping-pong schedule, and fits") {
  const std::string target = GENERATE("gfx942", "gfx950");
  skip_without_compiler(target);
  const CompiledKernel compiled = compile(readme_gemm<bf16, 256, 256, 64>, target);
  CAPTURE(compiled.explain());
  const Resources& resources = compiled.resources();
  CHECK(resources.schedule == "ping_pong");
  CHECK(resources.threads == 512);
  CHECK(resources.spill_bytes == 0);
  CHECK(resources.registers <= 256);
  CHECK(resources.shared_bytes <= (target == "gfx942" ? 64 : 160) * 1024);

  const std::vector<BasicBlock> blocks = split_into_blocks(compiled.disassembly());
  const auto loop = std::ranges::find_if(blocks, &BasicBlock::is_in_loop);
  CHECK(std::count_if(blocks.begin(), loop, is_extra_barrier) == 1);
  CHECK(std::count_if(loop, blocks.end(), is_extra_barrier) == 1);

  const LoopCounts counts = count_loop(blocks);
  const int depth = target == "gfx942" ? 16 : 32;
  CHECK(counts.products == 256 * 256 * 64 / (8 * 16 * 16 * depth));
  CHECK(counts.products_with_priority == counts.products);
  CHECK(counts.raises == counts.drops);
  CHECK(2 * counts.other_vector_arithmetic <= counts.products);
}

}  // namespace
}  // namespace safetile::test
