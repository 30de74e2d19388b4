#include "translate/model/model.hpp"

#include <fmt/core.h>

#include <set>

#include "translate/model/answer.hpp"
#include "translate/model/chat.hpp"
#include "translate/model/judge.hpp"
#include "translate/model/prompts.hpp"
#include "translate/model/text.hpp"

namespace safetile::detail::port {
namespace {

using namespace model;

constexpr const char* hip_request = "HIP form";

/// These know one prompt, and cannot take a correction.
bool is_cass(const std::string& model) { return lowered(model).find("cass-") != std::string::npos; }

/// The questions about one kernel.
class Conversation {
 public:
  Conversation(Task task, const ModelOptions& options) : task_(std::move(task)), options_(options) {
    result_.model = options.name;
  }

  const Task& task() const { return task_; }
  const ModelResult& result() const { return result_; }

  /// Whether another round could help.
  bool goes_on() const { return !is_over_ && !is_cass(result_.model); }

  void forget_answers() {
    feedback_.reset();
    dropped_.clear();
  }

  void ask(const std::string& request, const std::string& prompt) {
    result_.attempts.push_back({request, ""});
    Feedback feedback;
    try {
      const Question question = question_of(prompt, feedback_, task_, options_);
      const ChatReply reply = chat(question.messages, question.most_tokens, options_);
      result_.model = reply.model;
      feedback.code = code_in(reply.text, reply.cut_off);
      if (!dropped_.insert(essence_of(feedback.code)).second) return end("it repeats an answer that was dropped");
      ModelResult accepted = judge(feedback.code, task_, reply.model);
      accepted.attempts = std::move(result_.attempts);
      result_ = std::move(accepted);
      is_over_ = true;
    } catch (const ChatError& error) {
      result_.unreachable = error.unreachable;
      end(error.what());
    } catch (const std::exception& error) {
      feedback.reason = result_.attempts.back().dropped = error.what();
      // The same question would get the same answer.
      is_over_ = feedback_ && feedback_->code == feedback.code && feedback_->reason == feedback.reason;
      feedback_ = std::move(feedback);
    }
  }

 private:
  void end(const std::string& reason) {
    result_.attempts.back().dropped = reason;
    is_over_ = true;
  }

  Task task_;
  const ModelOptions& options_;
  ModelResult result_;
  std::optional<Feedback> feedback_;
  std::set<std::string> dropped_;
  bool is_over_ = false;
};

/// Throws where no answer could be verified, so that the kernel is not sent in vain.
Task task_for(const ParsedFile& file, const Kernel& kernel, const std::optional<LiftOptions>& lift,
              const VerifyOptions& verify) {
  if (kernel.refusal) throw Dropped("the original did not parse, so no answer could be verified");
  const Verdict alone =
      compare_sources(*kernel.declaration, *kernel.declaration, kernel.block, kernel.shared_bytes.value_or(0), verify);
  if (alone.outcome != Outcome::verified) {
    throw Dropped("the original cannot be run, so no answer could be verified: " + alone.message);
  }
  return {kernel, excerpt_of(file, kernel), lift, verify};
}

ModelResult not_asked(std::string_view reason, const ModelOptions& options) {
  ModelResult result;
  result.model = options.name;
  result.attempts.push_back({hip_request, fmt::format("not asked for: {}", reason)});
  return result;
}

}  // namespace

ModelResult port_with_model(const ParsedFile& file, const Kernel& kernel, const Refusal& refusal,
                            const LiftOptions& lift, const VerifyOptions& verify, const ModelOptions& options) try {
  options.validate();
  if (!refusal.race.empty()) return not_asked("the original races, so no answer could be verified", options);
  Conversation conversation(task_for(file, kernel, lift, verify), options);
  conversation.ask(hip_request, hip_prompt(conversation.task()));
  conversation.forget_answers();
  for (int round = 1; round <= options.rounds && conversation.goes_on(); ++round) {
    conversation.ask(fmt::format("rewrite {}", round), rewrite_prompt(conversation.task(), refusal));
  }
  return conversation.result();
} catch (const std::exception& error) {
  return not_asked(error.what(), options);
}

ModelResult hip_with_model(const ParsedFile& file, const Kernel& kernel, const VerifyOptions& verify,
                           const ModelOptions& options) try {
  options.validate();
  Conversation conversation(task_for(file, kernel, std::nullopt, verify), options);
  const std::string prompt = hip_prompt(conversation.task());
  conversation.ask(hip_request, prompt);
  for (int round = 1; round <= options.rounds && conversation.goes_on(); ++round) {
    conversation.ask(fmt::format("rewrite {}", round), prompt);
  }
  return conversation.result();
} catch (const std::exception& error) {
  return not_asked(error.what(), options);
}

}  // namespace safetile::detail::port
