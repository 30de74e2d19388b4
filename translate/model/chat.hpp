// A client for the chat completions of an OpenAI-compatible server.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "translate/model/model.hpp"

namespace safetile::detail::port::model {

struct ChatMessage {
  std::string role;  ///< "user" or "assistant".
  std::string text;
};

struct ChatReply {
  std::string text;
  std::string model;     ///< As the server names it. Safe to print, and to put in a comment.
  bool cut_off = false;  ///< It reached the limit on tokens.
};

/// No reply came. The message is for the user.
struct ChatError : std::runtime_error {
  explicit ChatError(const std::string& message, bool unreachable = false)
      : std::runtime_error(message), unreachable(unreachable) {}

  bool unreachable;  ///< Another question would fare no better.
};

/// Talks to `options.url` and nothing else: it follows no redirect, and uses no proxy for this machine.
ChatReply chat(const std::vector<ChatMessage>& messages, int most_tokens, const ModelOptions& options);

}  // namespace safetile::detail::port::model
