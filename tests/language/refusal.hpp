// Checks of what the tracer says when it refuses a kernel.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <string>

#include "ir/printer.hpp"
#include "tests/support/trace.hpp"

namespace safetile::testing {

using Catch::Matchers::ContainsSubstring;

/// The message of the CompileError that tracing `body` throws, or "accepted".
template <class Body>
std::string refusal(Body body) {
  try {
    trace(body);
  } catch (const CompileError& error) {
    return error.what();
  }
  return "accepted";
}

/// The IR of `body`, without line numbers.
template <class Body>
std::string printed(Body body) {
  return detail::ir::print(trace(body), {.locations = false});
}

/// "file:line" for the line that is `lines` below the caller's.
inline std::string place_below(int lines, detail::Location here = detail::Location::here()) {
  return std::string(here.file) + ":" + std::to_string(here.line + lines);
}

}  // namespace safetile::testing
