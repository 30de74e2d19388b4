// What a model is asked.
#pragma once

#include <string>
#include <vector>

#include "translate/model/chat.hpp"
#include "translate/model/judge.hpp"

namespace safetile::detail::port::model {

/// The prompt on which the CASS source models were trained, word for word.
std::string hip_prompt(const Task& task);
std::string rewrite_prompt(const Task& task, const Refusal& refusal);

/// An answer that was dropped.
struct Feedback {
  std::string code;  ///< Empty if there was none.
  std::string reason;
};

struct Question {
  std::vector<ChatMessage> messages;
  int most_tokens = 0;
};

/// Leaves the dropped code out if it does not fit the context. Throws `ChatError` if the kernel itself does not.
Question question_of(const std::string& prompt, const std::optional<Feedback>& feedback, const Task& task,
                     const ModelOptions& options);

}  // namespace safetile::detail::port::model
