#include "translate/model/judge.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "translate/lift/lift.hpp"
#include "translate/model/answer.hpp"
#include "translate/model/headers.hpp"
#include "translate/model/text.hpp"
#include "translate/verify/process.hpp"

namespace safetile::detail::port::model {
namespace {

/// There is no such folder, so nothing is found beside the file.
constexpr const char* answer_file = "/safetile-answer/answer.cu";

/// An answer that has been parsed and, if a port is wanted, lifted.
struct Candidate {
  ParsedFile file;
  Excerpt excerpt;
  std::optional<Port> port;

  const Kernel& kernel() const { return file.kernels.front(); }
};

/// Quotes the line, as the model cannot count to it.
std::string described(const Refusal& refusal, std::string_view code) {
  std::string text = one_line(refusal.construct, 300);
  const std::vector<std::string_view> lines = lines_of(code);
  const auto line = static_cast<std::size_t>(refusal.place.line - 1);
  if (refusal.place.file == answer_file && line < lines.size())
    text += fmt::format(", in `{}`", one_line(lines[line], 120));
  return text;
}

ParsedFile parsed(const std::string& code, const Kernel& original) {
  ParseOptions options{.file = answer_file, .overlays = {{answer_file, code}}, .kernels = {original.spelling}};
  if (original.spelling.ends_with('>')) options.instantiations = {original.spelling};
  options.block = original.block;
  options.shared_bytes = original.shared_bytes;
  ParsedFile file = parse(options);

  if (file.kernels.empty()) throw Dropped(fmt::format("it has no kernel {}", original.spelling));
  if (const auto& refusal = file.kernels.front().refusal; refusal && file.kernels.size() == 1) {
    throw Dropped(fmt::format("it does not parse: {}", described(*refusal, code)));
  }
  const std::vector<std::string> signature = signature_of(original);
  std::erase_if(file.kernels,
                [&](const Kernel& kernel) { return kernel.refusal || signature_of(kernel) != signature; });
  if (file.kernels.empty()) {
    throw Dropped(
        fmt::format("its parameters, or their types, differ from the original's {}", parameters_of(original)));
  }
  return file;
}

Candidate read(const std::string& code, const Task& task) {
  Candidate candidate{.file = parsed(code, task.kernel), .excerpt = {}, .port = {}};
  candidate.excerpt = excerpt_of(candidate.file, candidate.kernel());
  if (!candidate.excerpt.undefined.empty()) {
    throw Dropped(fmt::format("it calls {}, which it does not define", candidate.excerpt.undefined.front()));
  }
  if (!task.lift) return candidate;
  try {
    candidate.port = lift(*candidate.kernel().declaration, *task.lift);
  } catch (const Refusal& refusal) {
    throw Dropped(fmt::format("the lifter refuses it: {}", described(refusal, code)));
  }
  return candidate;
}

/// A few macros or templates can keep Clang busy for ever, so a child process tries first.
Candidate read_within_limits(const std::string& code, const Task& task) {
  Child trial({task.verify.time_limit_seconds, task.verify.memory_limit_mib << 20}, [&](int socket) {
    dup2(socket, STDERR_FILENO);
    try {
      read(code, task);
    } catch (const std::runtime_error&) {
      return;  // The parent will meet it again.
    }
  });
  if (const std::string failure = trial.wait(); !failure.empty()) throw Dropped("the process that read it " + failure);
  return read(code, task);
}

std::string changes_between(const Excerpt& original, const Excerpt& answer) {
  std::set<std::string> known;
  for (const Definition& definition : original.definitions) known.insert(essence_of(definition.text));
  std::set<std::string> changed;
  for (const Definition& definition : answer.definitions) {
    if (!known.contains(essence_of(definition.text))) changed.insert(one_line(definition.name, 80));
  }
  if (changed.empty()) return "it changed no definition";
  return fmt::format("it changed or added {}", fmt::join(changed, ", "));
}

void require_verified(const Verdict& verdict) {
  const std::string message = one_line(verdict.message, 400);
  switch (verdict.outcome) {
    case Outcome::verified: return;
    case Outcome::wrong: throw Dropped("its results differ from the original's: " + message);
    case Outcome::races:
    case Outcome::unverified: throw Dropped("it could not be verified: " + message);
  }
}

}  // namespace

ModelResult judge(std::string_view code, const Task& task, const std::string& model) {
  const std::string text = screened(code, task.excerpt.code);
  const Dialect dialect = task.lift ? Dialect::cuda : Dialect::hip;
  Candidate candidate = read_within_limits(includes_for(text, dialect) + text, task);

  // What the kernel does not use, such as a main function, is checked by nothing and so is not handed on.
  ModelResult result;
  const std::string needed = screened(candidate.excerpt.code, task.excerpt.code);
  if (dialect == Dialect::hip) require_hip(needed);
  result.source = fmt::format("{}\n{}\n", includes_for(needed, dialect), trimmed(needed));
  result.touched =
      fmt::format("The model {} wrote the {} of {}: {}.", model, task.lift ? "source of this port" : "HIP form",
                  task.kernel.spelling, changes_between(task.excerpt, candidate.excerpt));

  const clang::FunctionDecl& original = *task.kernel.declaration;
  if (candidate.port) {
    Port& port = result.port.emplace(std::move(*candidate.port));
    port.code = fmt::format("// {}\n{}", result.touched, port.code);
    const std::string header = header_of({port}, "answer.cu");
    result.verdict = verify_rewrite(original, *candidate.kernel().declaration, port, header, task.verify);
  } else {
    // The very text that the user gets is what is compared.
    candidate = read_within_limits(result.source, task);
    result.verdict = compare_sources(original, *candidate.kernel().declaration, task.kernel.block,
                                     task.kernel.shared_bytes.value_or(0), task.verify);
  }
  require_verified(result.verdict);
  result.model = model;
  result.kernel = task.kernel.name;
  return result;
}

}  // namespace safetile::detail::port::model
