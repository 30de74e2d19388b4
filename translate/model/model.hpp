// Asks a language model for another form of a kernel. No answer is used unless it is verified against the original.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "translate/parse/parse.hpp"
#include "translate/port.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

inline constexpr std::string_view default_model = "ahmedheakl/cass-src-1.5b";
/// Where scripts/serve-model listens.
inline constexpr std::string_view default_model_url = "http://127.0.0.1:8737/v1";
/// The environment variable whose value, if any, is sent as a bearer token.
inline constexpr const char* api_key_variable = "SAFETILE_MODEL_KEY";

struct ModelOptions {
  /// --model [NAME]. A CASS model, which is one with "cass-" in its name, is only asked for HIP.
  std::string name{default_model};
  std::string url{default_model_url};  ///< --model-url: the base of an OpenAI-compatible API.
  int rounds = 3;                      ///< --model-rounds: the most rewrites that a general model is asked for.
  int context_tokens = 16384;          ///< --model-context: for a question and its answer together.
  int answer_tokens = 4096;            ///< --model-tokens: the longest answer.
  double time_limit_seconds = 600;     ///< --model-timeout: for each answer.

  /// Throws std::invalid_argument, with a message for the user, if the URL or a number cannot be used.
  void validate() const;
};

/// One question to the model.
struct ModelAttempt {
  std::string request;  ///< "HIP form", or "rewrite 1" and so on.
  std::string dropped;  ///< Why the answer was not used, or why none came. Empty if it was used.
};

struct ModelResult {
  std::string model;  ///< The name that the server gave, which may not be the one asked for.
  std::vector<ModelAttempt> attempts;
  /// No server answered, or it turned the key or the model's name down. Other kernels would fare no better.
  bool unreachable = false;

  // The rest is set only if an answer was verified.
  std::string kernel;        ///< The original's `name`.
  std::string source;        ///< The answer: a kernel with all that it needs.
  std::string touched;       ///< For the report: a sentence that names the model and the definitions that it changed.
  Verdict verdict;           ///< Its outcome is `verified`.
  std::optional<Port> port;  ///< From `port_with_model`. Its code starts with `touched` as a comment.

  bool accepted() const { return !source.empty(); }
};

// Failures are attempts that say why: these do not throw. They fork, so call them while the process has one thread.

/// For a kernel that the lifter refused. One that races or did not parse is not sent, as nothing could verify an
/// answer.
ModelResult port_with_model(const ParsedFile&, const Kernel&, const Refusal&, const LiftOptions&, const VerifyOptions&,
                            const ModelOptions&);

/// For `--to hip`: the kernel's HIP form, which has given the original's results in the emulator.
ModelResult hip_with_model(const ParsedFile&, const Kernel&, const VerifyOptions&, const ModelOptions&);

/// One HIP file of the accepted results of `hip_with_model`. If there are several, each is in a namespace of its own.
std::string hip_file_of(const std::vector<ModelResult>& results, const std::string& source_name);

}  // namespace safetile::detail::port
