#include "translate/model/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "translate/model/headers.hpp"
#include "translate/model/text.hpp"

namespace safetile::detail::port::model {
namespace {

std::string fenced_kernel(const Task& task) {
  const std::string& code = task.excerpt.code;
  return fmt::format("```cuda\n{}\n{}\n```", includes_for(code, Dialect::cuda), trimmed(code));
}

/// An estimate, since the tokenizer is the server's.
int tokens_in(std::string_view text) {
  constexpr std::size_t bytes_per_token = 3;
  return static_cast<int>(text.size() / bytes_per_token);
}

int tokens_in(const std::vector<ChatMessage>& messages) {
  constexpr int for_chat_template = 32;
  int tokens = 0;
  for (const ChatMessage& message : messages) tokens += for_chat_template + tokens_in(message.text);
  return tokens;
}

}  // namespace

std::string hip_prompt(const Task& task) {
  return "Convert the following CUDA code to AMD GPU code:\n" + fenced_kernel(task);
}

std::string rewrite_prompt(const Task& task, const Refusal& refusal) {
  const Dim3& block = task.kernel.block;
  return fmt::format(
      "{}\n\nA tool that translates CUDA refuses the kernel {} because of this: {}\n{}\n"
      "Rewrite the kernel without that, in plain CUDA C++, so that it writes exactly the same results. Keep its name "
      "and "
      "its parameters. It runs in blocks of {} x {} x {} threads. Answer with one fenced code block that holds the "
      "kernel and all that it uses, and no host code.",
      fenced_kernel(task), task.kernel.spelling, refusal.construct, refusal.advice, block[0], block[1], block[2]);
}

Question question_of(const std::string& prompt, const std::optional<Feedback>& feedback, const Task& task,
                     const ModelOptions& options) {
  // An answer is about as long as the kernel.
  const int for_answer = std::clamp(tokens_in(task.excerpt.code), 1, options.answer_tokens);
  const auto room_after = [&](const auto& messages) { return options.context_tokens - tokens_in(messages); };

  std::vector<ChatMessage> messages{{"user", prompt}};
  if (feedback) {
    const std::string again =
        fmt::format("was not used: {}\nAnswer with all the code, mended, in one fenced block.", feedback->reason);
    messages.push_back({"assistant", fmt::format("```cpp\n{}```", feedback->code)});
    messages.push_back({"user", "That answer " + again});
    if (feedback->code.empty() || room_after(messages) < for_answer) {
      messages = {{"user", fmt::format("{}\n\nAn earlier answer {}", prompt, again)}};
    }
  }
  if (room_after(messages) < for_answer) {
    throw ChatError(fmt::format("the kernel and an answer need about {} tokens, and --model-context is {}",
                                tokens_in(messages) + for_answer, options.context_tokens));
  }
  return {messages, std::min(options.answer_tokens, room_after(messages))};
}

}  // namespace safetile::detail::port::model
