#include "translate/verify/gpu/gpu_test.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "translate/parse/definitions.hpp"
#include "translate/verify/binding.hpp"
#include "translate/verify/gpu/bench_launch.hpp"
#include "translate/verify/gpu/excerpt.hpp"
#include "translate/verify/process.hpp"
#include "translate/verify/toolchain.hpp"

namespace safetile::detail::port {
namespace {

constexpr std::size_t usual_cases = 10;
constexpr std::size_t most_cases = 32;
constexpr std::int64_t usual_checks = 200'000;  // Of all cases, which keeps the program small.

std::string literal_of(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += letter == '\n' ? ' ' : letter;
  }
  return literal + '"';
}

/// In the form that `read_checks` describes.
std::string checks_text(const std::vector<Check>& checks) {
  std::string text = "\"";
  for (std::size_t i = 0; i < checks.size(); ++i) {
    const Check& check = checks[i];
    if (i % 48 == 47) text += "\"\n       \"";
    if (i == 0 || check.offset != checks[i - 1].offset + size_of(check.type) || check.type != checks[i - 1].type ||
        check.certainty != checks[i - 1].certainty) {
      text += fmt::format("@{},{},{};", check.offset, static_cast<int>(check.type), static_cast<int>(check.certainty));
    }
    text += fmt::format("{:02x}", check.tolerance == 0 ? 0 : std::clamp(std::ilogb(check.tolerance) + 129, 1, 255));
  }
  return text + '"';
}

std::string case_text(const BoundKernel& kernel, const Input& input, const std::vector<std::int64_t>& bytes,
                      std::int64_t dynamic_bytes, const std::vector<std::string>& checks) {
  const Signature& signature = kernel.program.signature;
  std::vector<std::string> arguments;
  for (const Bytes& argument : arguments_of(signature, input))
    arguments.push_back(fmt::format("{{{}}}", fmt::join(argument, ", ")));
  std::string text = fmt::format("{{{}, {{{}}}, {},\n    {{{}}},\n    {{", literal_of(describe(signature, input)),
                                 fmt::join(input.grid, ", "), std::max(dynamic_bytes, kernel.shape.shared_bytes),
                                 fmt::join(arguments, ", "));
  for (std::size_t i = 0; i < signature.buffers.size(); ++i) {
    const Filling filling = filling_of(signature, input, i);
    std::vector<std::string> columns;
    for (const auto& [type, offset, count, recipe, seed] : filling.columns) {
      columns.push_back(fmt::format("{{Type({}), {}, {}, {{Pattern({}), {:#}, {:#}}}, {}U}}", static_cast<int>(type),
                                    offset, count, static_cast<int>(recipe.pattern), recipe.low, recipe.high, seed));
    }
    text += fmt::format("\n     {{{}, {{{}, {{{}}}}}, {}}},", bytes[i], filling.stride, fmt::join(columns, ", "),
                        checks[i]);
  }
  return text + "}}";
}

std::string original_text(const clang::FunctionDecl& original, const Signature& signature) {
  std::string variables;
  for (const Buffer& buffer : signature.buffers) {
    std::string name = buffer.name;
    for (const std::string_view unnamed = "(anonymous namespace)::"; name.find(unnamed) != std::string::npos;) {
      name.erase(name.find(unnamed), unnamed.size());
    }
    variables += buffer.is_variable() ? fmt::format("(const void*)&{}, ", name) : "nullptr, ";
  }
  return fmt::format(R"(// The original kernel, and what it needs of its files.
{}
const void* safetile_original = (const void*){};
const void* safetile_variables[] = {{{}nullptr}};
)",
                     excerpt_of(original), spelling_of(original), variables);
}

std::string settings_text(const clang::FunctionDecl& original) {
  std::string standard = fmt::format("standard={}\n", standard_of(original));
  try {
    const auto [headers, folder] = find_library();
    return fmt::format("{}headers={}\nlibrary={}\n", standard, headers.string(), folder.string());
  } catch (const CannotVerify&) {
    return standard;  // The program may be meant for another machine.
  }
}

class Writer {
 public:
  Writer(const BoundKernel& kernel, const VerifyOptions& options)
      : kernel_(kernel),
        signature_(kernel.program.signature),
        options_(options),
        machine_(kernel.program, kernel.shape),
        search_(machine_, options),
        certainties_(signature_.buffers.size(), Certainty::certain) {}

  /// The port has not been asked which inputs it accepts, so there are more than a verdict takes.
  std::string cases() {
    search_.explore();
    if (const std::optional<Verdict> failure = search_.failure()) throw CannotVerify(failure->message);
    std::string text;
    std::set<Trait> shown;
    std::int64_t checks = 0;
    std::int64_t steps = 0;
    for (std::size_t attempt = 0; attempt < most_cases; ++attempt) {
      const bool is_large = checks > usual_checks || steps > 100'000'000;
      const Gain least = chosen_.size() >= (is_large ? 3 : usual_cases) ? Gain::code : Gain::nothing;
      const std::optional<Candidate> next = search_.take(shown, least);
      if (!next) break;
      const Candidate& candidate = *next;
      const std::optional<Expectation> expectation = expect(machine_, candidate.input, search_.run_options());
      if (!expectation || (expectation->run.is_dubious && !chosen_.empty())) continue;
      if (std::ranges::none_of(expectation->buffers, &ExpectedBuffer::telling)) continue;
      shown.insert(candidate.traits.begin(), candidate.traits.end());
      chosen_.push_back(candidate);
      text += fmt::format("\n   {},", small_case(candidate.input, *expectation));
      steps += candidate.steps;
      for (const ExpectedBuffer& buffer : expectation->buffers) checks += std::ssize(buffer.checks);
    }
    if (chosen_.empty()) throw CannotVerify("the original's result depends on the order of its threads");
    return text;
  }

  std::string bench() {
    std::vector<Candidate> plainest_first;
    for (const bool is_plain : {true, false}) {
      for (const Candidate& one : chosen_) {
        if ((one.has_several_blocks && !one.is_odd) == is_plain) plainest_first.push_back(one);
      }
    }
    try {
      const auto [input, bytes, dynamic_bytes] =
          find_bench_launch(machine_, plainest_first, options_, search_.run_options());
      return case_text(kernel_, input, bytes, dynamic_bytes, std::vector<std::string>(bytes.size(), "\"\""));
    } catch (const CannotVerify& failure) {
      return fmt::format("{{{}, {{}}, 0, {{}}, {{}}}}", literal_of(failure.what()));
    }
  }

  std::string buffers() const {
    std::string text;
    for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
      const Buffer& buffer = signature_.buffers[i];
      text += fmt::format("{{{}, {}, {}, Certainty({})}}, ", literal_of(buffer.name), buffer.argument, buffer.offset,
                          static_cast<int>(certainties_[i]));
    }
    return text;
  }

 private:
  std::string small_case(const Input& input, const Expectation& expectation) {
    std::vector<std::int64_t> bytes;
    std::vector<std::string> checks;
    for (std::size_t i = 0; i < signature_.buffers.size(); ++i) {
      const ExpectedBuffer& buffer = expectation.buffers[i];
      bytes.push_back(chosen_.size() % 3 == 0 ? buffer.needed : with_slack(signature_.buffers[i], buffer.needed));
      checks.push_back(checks_text(buffer.checks));
      for (const Check& check : buffer.checks) {
        if (check.certainty < Certainty::any_order || expectation.run.tells_order) {
          certainties_[i] = std::max(certainties_[i], check.certainty);
        }
      }
    }
    return case_text(kernel_, input, bytes, expectation.run.dynamic_bytes, checks);
  }

  const BoundKernel& kernel_;
  const Signature& signature_;
  const VerifyOptions& options_;
  Machine machine_;
  Search search_;
  std::vector<Candidate> chosen_;
  std::vector<Certainty> certainties_;  ///< The least that was seen in each buffer.
};

}  // namespace

void write_gpu_test_here(const clang::FunctionDecl& original, const Port& port, const std::string& header,
                         const VerifyOptions& options, const std::filesystem::path& folder) {
  const BoundKernel kernel = bind(original, port);
  Writer writer(kernel, options);
  const std::string cases = writer.cases();
  const std::string bench = writer.bench();
  std::string parameters;
  for (const auto& [buffer, argument, offset, bytes] : kernel.bindings) {
    parameters += fmt::format("{{{}, {}, {}, {}}}, ", buffer, argument, offset, bytes);
  }
  const std::string main = fmt::format(R"(// Runs {0} beside its original. build.sh says how.
#include "port.hpp"
#include "harness.hpp"

{1}
int main(int count, char** words) {{
  using namespace safetile::detail::port;
  const Test test{{"{0}", {{{2}}}, {3},
   {{{4}}},
   {{{5}}},
   {{{6}}},
   {7}}};
  return run_test(test, {{words + 1, words + count}});
}}
)",
                                       port.name, port_call(port), fmt::join(port.block, ", "), port.uses_tensor_cores,
                                       writer.buffers(), parameters, cases, bench);

  const std::pair<const char*, std::string> files[] = {
      {"original.cu", original_text(original, kernel.program.signature)},
      {"port.hpp", header},
      {"main.cpp", main},
      {"harness.hpp", carried_text({"port.hpp", "verify/numbers.hpp", "verify/data.hpp", "verify/match.hpp",
                                    "verify/programs/arguments.hpp", "verify/programs/gpu_launch.hpp",
                                    "verify/programs/gpu_main.hpp"})},
      {"settings.txt", settings_text(original)},
      {"build.sh", carried_text({"verify/programs/build.sh"})},
  };
  // The folder may be the one that holds the kernel's own source.
  const bool is_ours = read_file(folder / "build.sh").find("safetile-port") != std::string::npos;
  for (const auto& [name, text] : files) {
    if (!is_ours && std::filesystem::exists(folder / name)) throw CannotVerify((folder / name).string() + " exists");
  }
  std::filesystem::create_directories(folder);
  for (const auto& [name, text] : files) write_file(folder / name, text);
  std::filesystem::permissions(folder / "build.sh", std::filesystem::perms::owner_exec,
                               std::filesystem::perm_options::add);
}

}  // namespace safetile::detail::port
