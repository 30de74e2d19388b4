#include "translate/verify/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "translate/verify/search.hpp"

namespace safetile::detail::port {
namespace {

constexpr std::size_t fewest_runs = 3;
constexpr std::size_t usual_runs = 6;
constexpr std::size_t most_runs = 16;
constexpr std::int64_t usual_steps = 80'000'000;
constexpr int most_attempts = 60;  // In one round.
constexpr int rounds = 3;

std::string number_text(Type type, std::uint64_t bits) {
  if (type == Type::f64) return fmt::format("{}", decode(type, bits));
  if (is_float(type)) return fmt::format("{}", static_cast<float>(decode(type, bits)));
  return is_signed(type) ? fmt::format("{}", sign_extended(bits, 8 * size_of(type))) : fmt::format("{}", bits);
}

class Trial {
 public:
  Trial(Machine& machine, const Subject& subject, const VerifyOptions& options)
      : machine_(machine),
        signature_(machine.program().signature),
        subject_(subject),
        options_(options),
        search_(machine, options) {}

  Verdict hold() {
    for (int round = 0; round < rounds && agreed_.size() < fewest_runs; ++round) {
      search_.explore(agreed_);
      if (const std::optional<Verdict> failure = search_.failure()) return *failure;
      for (int attempt = 0; attempt < most_attempts; ++attempt) {
        const auto next = search_.take(shown_);
        if (!next || has_enough(next->first, next->second)) break;
        if (!try_candidate(next->first)) return verdict_;
      }
    }
    conclude();
    return verdict_;
  }

 private:
  bool has_enough(const Candidate& next, bool adds) const {
    const auto is_asked_for = [&](const Trait& trait) {
      return (trait.kind == Trait::given_number || trait.kind == Trait::given_grid) && !shown_.contains(trait);
    };
    if (std::ranges::any_of(next.traits, is_asked_for)) return false;
    return agreed_.size() >= (steps_ > usual_steps ? fewest_runs : (adds ? most_runs : usual_runs));
  }

  /// Returns false once there is a verdict.
  bool try_candidate(const Candidate& candidate) {
    const Input& input = candidate.input;
    const std::optional<Expectation> expectation = expect(machine_, input, search_.run_options());
    steps_ += candidate.steps;
    if (!expectation || std::ranges::none_of(expectation->buffers, &ExpectedBuffer::telling)) {
      undecided_ = "the original's result depends on the order of its threads, or on memory that it never initialised";
      return true;
    }

    // Tensors that end where the original stops show a port that reads too much, and longer ones one that writes it.
    for (bool has_slack = agreed_.size() % 2 == 0;; has_slack = true) {
      std::vector<Bytes> before;
      for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
        const std::int64_t needed = expectation->buffers[i].needed;
        before.emplace_back(has_slack ? with_slack(signature_.buffers[i], needed) : needed);
        fill(filling_of(signature_, input, i), 0, before.back());
      }
      std::vector<Bytes> after = before;
      const Reply reply = subject_.run(input, after, expectation->run.steps);
      const std::string setting = describe(signature_, input) + (has_slack ? "" : " and tensors of the least size");
      if (reply.status == Reply::ran) return judge(candidate, *expectation, before, after, setting);
      if (reply.status == Reply::failed) {
        verdict_.message = fmt::format("with {}, {} fails: {}", setting, subject_.name, reply.message);
        return false;
      }
      if (!has_slack) continue;
      if (verdict_.outside_contract++ == 0) declined_ = fmt::format("{}: {}", setting, reply.message);
      return true;
    }
  }

  bool judge(const Candidate& candidate, const Expectation& expectation, const std::vector<Bytes>& before,
             std::vector<Bytes>& after, const std::string& setting) {
    for (std::size_t i = 0; i < before.size(); ++i) {
      Match result = match(expectation.buffers[i].checks, before[i], after[i]);
      // A thread that went the other way may have stored something.
      if (expectation.run.had_toss_up && result.stray_byte &&
          result.stray_bytes * 50 < expectation.buffers[i].changed) {
        result.stray_byte.reset();
      }
      if (!result.wrong && !result.stray_byte && !result.has_too_many_fragile_misses) continue;
      const std::string difference = describe_difference(signature_.buffers[i], result, before[i], after[i]);
      const bool is_certain = result.wrong || (result.stray_byte && !expectation.run.had_toss_up);
      if (is_certain && !expectation.run.is_dubious) {
        verdict_.outcome = Outcome::wrong;
        verdict_.message = fmt::format("with {}, {}", setting, difference);
        return false;
      }
      if (expectation.run.is_dubious) {
        undecided_ = fmt::format("with {}, where the original's arithmetic overflows, {}", setting, difference);
      } else {
        undecided_ = fmt::format("with {}, {}, which rounding may explain", setting, difference);
        ++disagreements_;
      }
      return true;
    }

    for (std::size_t i = 0; i < before.size(); ++i) {
      if (expectation.buffers[i].telling > 0) checked_buffers_.insert(i);
    }
    for (const Trait& trait : candidate.traits) {
      if (trait.kind != Trait::output || checked_buffers_.contains(trait.a)) shown_.insert(trait);
    }
    agreed_.push_back(candidate.input);
    verdict_.runs.push_back(describe(signature_, candidate.input));
    verdict_.ragged |= candidate.is_ragged;
    had_several_blocks_ |= candidate.has_several_blocks;
    return true;
  }

  std::string describe_difference(const Buffer& buffer, const Match& result, const Bytes& before,
                                  const Bytes& after) const {
    if (const std::optional<Check>& check = result.wrong) {
      const std::string element = check->certainty == Certainty::any_order
                                      ? fmt::format("an element of {}, which may be in any order,", buffer.name)
                                      : element_name(buffer, check->offset);
      return fmt::format("{} is {} from {} and {} from the original{}", element, number_text(check->type, result.found),
                         subject_.name, number_text(check->type, check->bits),
                         result.wrong_count > 1 ? fmt::format("; {} more differ", result.wrong_count - 1) : "");
    }
    if (!result.stray_byte) return fmt::format("{} differs in many elements", buffer.name);
    std::int64_t offset = *result.stray_byte;
    Type type = Type::u8;
    for (const Field& field : buffer.fields) {
      const std::int64_t within = offset % buffer.stride - field.offset;
      if (within < 0 || within >= field.count * size_of(field.type)) continue;
      type = field.type;
      offset -= within % size_of(type);
    }
    return fmt::format("{} is {} from {}, and the original leaves it at {}", element_name(buffer, offset),
                       number_text(type, load_bits(&after[offset], size_of(type))), subject_.name,
                       number_text(type, load_bits(&before[offset], size_of(type))));
  }

  void conclude() {
    verdict_.advice = "give inputs as the kernel is really launched, with --size, --range and --grid";
    if (agreed_.empty() && undecided_.empty()) {
      verdict_.message = fmt::format("{} declines all {} valid inputs, such as {}", subject_.name,
                                     verdict_.outside_contract, declined_);
      return;
    }
    if (agreed_.empty() || disagreements_ * 3 > agreed_.size()) {
      verdict_.message = undecided_;
      return;
    }
    for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
      if (!search_.has_changed(i) || checked_buffers_.contains(i) || signature_.buffers[i].is_variable()) continue;
      verdict_.message = fmt::format("no run could check what the original writes to {}", signature_.buffers[i].name);
      return;
    }
    verdict_.outcome = Outcome::verified;
    verdict_.advice.clear();
    verdict_.message =
        fmt::format("agrees with the original on {} input{}{}, such as {}", agreed_.size(),
                    agreed_.size() == 1 ? "" : "s", verdict_.ragged ? ", some of them ragged" : "", verdict_.runs[0]);
    if (verdict_.outside_contract > 0) {
      verdict_.message += fmt::format("; {} declines {} more", subject_.name, verdict_.outside_contract);
    }
    note_gaps();
  }

  /// Says what a verified port was not tried on.
  void note_gaps() {
    const Program& program = machine_.program();
    if (!had_several_blocks_ && !search_.race_between_blocks().empty()) {
      verdict_.message += "; only one block wrote in each, and with more the original races";
    }
    for (std::int64_t i = 0; i < std::ssize(signature_.numbers); ++i) {
      const auto given = options_.sizes.find(signature_.numbers[i].name);
      for (std::int64_t j = 0; given != options_.sizes.end() && j < std::ssize(given->second); ++j) {
        if (shown_.contains({Trait::given_number, i, 2 * j})) continue;
        verdict_.message += fmt::format("; no run could use {}={}", given->first, given->second[j]);
      }
    }
    // By line, since a function that is inlined twice need not go both ways in each place.
    std::map<std::string, std::array<bool, 2>> branches;
    for (std::size_t i = 0; i < program.code.size(); ++i) {
      const Instruction& at = program.code[i];
      if (at.op != Op::branch) continue;
      for (const int side : {0, 1}) {
        const bool fails = program.code[program.registers[side == 1 ? at.b : at.c].bits].op == Op::fail;
        branches[line_of(program, i)][side] |= fails || shown_.contains({Trait::edge, at.immediate + side});
      }
    }
    std::vector<std::string> unreached;
    for (const auto& [line, sides] : branches) {
      if (!sides[0] && !sides[1] && unreached.size() < 3) unreached.push_back(line);
    }
    if (!unreached.empty()) verdict_.message += fmt::format("; no run reached {}", fmt::join(unreached, ", "));
  }

  Machine& machine_;
  const Signature& signature_;
  const Subject& subject_;
  const VerifyOptions& options_;
  Search search_;
  Verdict verdict_;
  std::vector<Input> agreed_;
  std::set<Trait> shown_;
  std::set<std::size_t> checked_buffers_;
  std::int64_t steps_ = 0;
  std::size_t disagreements_ = 0;
  bool had_several_blocks_ = false;
  std::string declined_;
  std::string undecided_;
};

}  // namespace

Verdict put_on_trial(Machine& original, const Subject& subject, const VerifyOptions& options) {
  return Trial(original, subject, options).hold();
}

}  // namespace safetile::detail::port
