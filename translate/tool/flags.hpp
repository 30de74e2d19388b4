// The command line of safetile-port.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "translate/model/model.hpp"
#include "translate/parse/parse.hpp"
#include "translate/tool/isolation.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

enum ExitStatus { all_ported = 0, some_refused = 1, cannot_run = 2 };

struct Flags {
  ParseOptions parse;
  std::string output;               ///< Empty for standard output.
  std::optional<std::string> json;  ///< Likewise.
  bool tensor_cores = false;
  bool to_hip = false;
  bool verifies = false;
  VerifyOptions verify;
  std::string gpu_tests;
  bool asks_model = false;
  ModelOptions model;

  /// For parsing, lifting and formatting, whose limits the verifier's flags can raise but not lower.
  StepLimits limits() const;
};

/// After printing help or a mistake, gives the status to exit with.
std::variant<Flags, ExitStatus> read_flags(int count, const char* const* words);

}  // namespace safetile::detail::port
