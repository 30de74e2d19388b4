// Lists a file's kernels.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "translate/parse/parse.hpp"

int main(int count, char** words) try {
  namespace port = safetile::detail::port;
  if (count < 2) return 2;
  const auto parsed = port::parse({.file = words[1], .include_folders = {words + 2, words + count}});
  for (const auto& kernel : parsed.kernels) {
    fmt::print("{}: {} ({}) origin {} shared {} {}\n", kernel.name, kernel.spelling, fmt::join(kernel.block, ", "),
               static_cast<int>(kernel.block_origin), kernel.shared_bytes.value_or(-1),
               kernel.refusal ? fmt::format("{} {}", kernel.refusal->place.line, kernel.refusal->construct) : "");
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
