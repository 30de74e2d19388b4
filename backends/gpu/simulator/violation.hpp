// How the parts of the simulator report a broken rule. The scheduler adds the kernel and the running instruction.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "backends/gpu/thread_ir.hpp"

namespace safetile::detail::gpu::simulator {

class Violation : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Values>
[[noreturn]] void fail(fmt::format_string<Values...> text, Values&&... values) {
  throw Violation(fmt::format(text, std::forward<Values>(values)...));
}

/// "store_shared at file.cpp:12".
std::string describe(const Instruction& instruction);

}  // namespace safetile::detail::gpu::simulator
