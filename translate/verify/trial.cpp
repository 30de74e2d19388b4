#include "translate/verify/trial.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "translate/verify/search.hpp"

namespace safetile::detail::port {
namespace {

constexpr std::size_t fewest_runs = 3;
constexpr std::size_t usual_runs = 6;
constexpr std::size_t most_runs = 20;
constexpr std::int64_t usual_steps = 80'000'000;
constexpr int most_attempts = 60;  // In one round.
constexpr int rounds = 3;

std::string number_text(Type type, std::uint64_t bits) {
  if (type == Type::f64) return fmt::format("{}", decode(type, bits));
  if (is_float(type)) return fmt::format("{}", static_cast<float>(decode(type, bits)));
  return is_signed(type) ? fmt::format("{}", sign_extended(bits, 8 * size_of(type))) : fmt::format("{}", bits);
}

using Line = std::pair<std::string, int>;

/// Those that the edges among `traits` lead to, or that any do. Code that only fails is left out.
std::set<Line> lines_run(const Program& program, const std::set<Trait>* traits) {
  std::vector<std::size_t> starts{0};
  for (const Instruction& at : program.code) {
    for (int side = 0; side < 2 && at.op == Op::branch; ++side) {
      if (traits != nullptr && !traits->contains({Trait::edge, at.immediate + side})) continue;
      starts.push_back(program.registers[side == 1 ? at.b : at.c].bits);
    }
  }
  std::set<Line> lines;
  std::vector<bool> is_seen(program.code.size());
  for (std::size_t next : starts) {
    while (!is_seen[next]) {
      is_seen[next] = true;
      const Instruction& at = program.code[next];
      if (at.op == Op::exit || at.op == Op::fail) break;
      if (at.op != Op::jump && at.op != Op::move) lines.emplace(program.places[next].file, program.places[next].line);
      if (at.op == Op::branch) break;
      next = at.op == Op::jump ? at.immediate : next + 1;
    }
  }
  return lines;
}

std::vector<std::string> lines_missed(const Program& program, const std::set<Trait>& shown, const std::set<Trait>* of) {
  const std::set<Line> run = lines_run(program, &shown);
  std::vector<std::string> missed;
  for (const auto& [file, line] : lines_run(program, of)) {
    if (!run.contains({file, line}))
      missed.push_back(fmt::format("{}:{}", std::filesystem::path(file).filename().string(), line));
  }
  return missed;
}

std::string some_of(const std::vector<std::string>& lines) {
  if (lines.size() <= 2) return fmt::format("{}", fmt::join(lines, " or "));
  return fmt::format("{} or {} other lines", lines[0], lines.size() - 1);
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
    for (int round = 0; round < rounds && (agreed_.size() < wanted_runs() || has_missed_code()); ++round) {
      search_.explore(agreed_);
      if (const std::optional<Verdict> failure = search_.failure()) return *failure;
      for (int attempt = 0; attempt < most_attempts; ++attempt) {
        const std::optional<Candidate> next = search_.take(shown_, least_gain());
        if (!next) break;
        if (!try_candidate(*next)) return verdict_;
      }
    }
    conclude();
    return verdict_;
  }

 private:
  /// It is worth another search to make up for inputs that were declined, if runs are cheap.
  std::size_t wanted_runs() const {
    return verdict_.outside_contract > 0 && steps_ < usual_steps / 4 ? usual_runs : fewest_runs;
  }

  /// Whether some code has been reached only on inputs that the subject declined.
  bool has_missed_code() const {
    return std::ranges::any_of(declined_code_, [&](const Trait& trait) { return !shown_.contains(trait); });
  }

  /// The more has been shown or spent, the more another run must add.
  Gain least_gain() const {
    if (agreed_.size() < fewest_runs) return Gain::nothing;
    if (agreed_.size() >= most_runs) return Gain::asked_for;
    if (steps_ > usual_steps) return Gain::code;
    return agreed_.size() < usual_runs ? Gain::nothing : Gain::variety;
  }

  /// Returns false once there is a verdict.
  bool try_candidate(const Candidate& candidate) {
    const Input& input = candidate.input;
    const std::optional<Expectation> expectation = expect(machine_, input, search_.run_options());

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
      for (const Trait& trait : candidate.traits) {
        if (trait.kind == Trait::store || trait.kind == Trait::input || trait == several_blocks)
          declined_code_.insert(trait);
      }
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
    steps_ += candidate.steps;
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
      const Buffer& buffer = signature_.buffers[i];
      if (buffer.is_variable()) continue;
      if (search_.has_changed(i) && !checked_buffers_.contains(i)) {
        verdict_.message = fmt::format("no run could check what the original writes to {}", buffer.name);
        return;
      }
      if (search_.has_touched(i) && !shown_.contains({Trait::input, static_cast<std::int64_t>(i)})) {
        verdict_.message = fmt::format("no run that could be compared used {}", buffer.name);
        if (!declined_.empty()) verdict_.message += fmt::format("; {} declines {}", subject_.name, declined_);
        return;
      }
    }
    // Such as a product of matrices that was valid only with an inner size of 0.
    const Program& program = machine_.program();
    const std::vector<std::string> missed = lines_missed(program, shown_, &search_.reached());
    if (missed.size() * 2 > lines_run(program, &shown_).size()) {
      verdict_.message = "no run that could be compared reached " + some_of(missed);
      if (!declined_.empty()) verdict_.message += fmt::format("; {} declines {}", subject_.name, declined_);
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
    if (!had_several_blocks_ && search_.have_blocks_raced()) {
      verdict_.message += "; only one block wrote in each, and with more the original races";
    }
    for (std::int64_t i = 0; i < std::ssize(signature_.numbers); ++i) {
      const auto given = options_.sizes.find(signature_.numbers[i].name);
      for (std::int64_t j = 0; given != options_.sizes.end() && j < std::ssize(given->second); ++j) {
        if (shown_.contains({Trait::given_number, i, 2 * j})) continue;
        verdict_.message += fmt::format("; no run could use {}={}", given->first, given->second[j]);
      }
    }
    const std::vector<std::string> missed = lines_missed(program, shown_, nullptr);
    if (!missed.empty()) verdict_.message += "; no run reached " + some_of(missed);
  }

  Machine& machine_;
  const Signature& signature_;
  const Subject& subject_;
  const VerifyOptions& options_;
  Search search_;
  Verdict verdict_;
  std::vector<Input> agreed_;
  std::set<Trait> shown_;
  std::set<Trait> declined_code_;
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
