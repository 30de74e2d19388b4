// safetile-port: ports the kernels of a CUDA or HIP file. docs/porting-tool.md has the flags and the report.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "translate/tool/isolation.hpp"
#include "translate/tool/output.hpp"
#include "translate/tool/porter.hpp"

namespace safetile::detail::port {
namespace {

void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::vector<std::string> inputs_of(const Flags& flags, const ParsedFile& parsed) {
  auto inputs = parsed.files_read;
  inputs.insert(inputs.end(), {flags.parse.file, flags.parse.compile_commands, parsed.compile_commands});
  return inputs;
}

void check_destinations(const Flags& flags, const std::vector<std::string>& inputs) {
  check_writable(flags.output, inputs);
  check_writable(flags.json.value_or(""), inputs);
  if (same_destination(flags.output, flags.json.value_or(""))) throw InputError("-o and --json name the same file");
}

void check_kernels(const Flags& flags, const ParsedFile& parsed) {
  if (parsed.kernel_names.empty()) {
    throw InputError(fmt::format("{} defines no __global__ function; if an #if hides it, give -D", flags.parse.file));
  }
  if (!parsed.unknown_kernels.empty()) {
    throw InputError(fmt::format("{} has no kernel {}; it has {}", flags.parse.file,
                                 fmt::join(parsed.unknown_kernels, " or "), fmt::join(parsed.kernel_names, ", ")));
  }
}

void port_file(const Flags& flags, Report& report) {
  const auto start = std::chrono::steady_clock::now();
  report.parsed = parse(flags.parse);
  end_time_limit();
  report.parse_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  check_destinations(flags, inputs_of(flags, report.parsed));
  tell(text_of(report.parsed));
  check_kernels(flags, report.parsed);

  Porter porter(flags, report.parsed);
  for (const auto& kernel : report.parsed.kernels) tell(text_of(report.kernels.emplace_back(porter.port(kernel))));
  auto code = porter.code_of(report.kernels);
  if (flags.output.empty() && flags.json == "") {
    report.code = std::move(code);
  } else if (!code.empty()) {
    write_whole(flags.output, code);
    report.output = flags.output;
  }
}

ExitStatus conclude(const Flags& flags, const Report& report) {
  tell(summary_of(report));
  try {
    if (flags.json && !same_destination(flags.output, *flags.json)) {
      check_writable(*flags.json, inputs_of(flags, report.parsed));
      // With no list of what the file includes, only a name that is plainly a report's is safe.
      if (report.parsed.unit || flags.json->empty() || flags.json->ends_with(".json"))
        write_whole(*flags.json, json_of(report));
    }
  } catch (const InputError& error) {
    if (error.what() != report.error) tell(summary_of({.file = report.file, .error = error.what()}));
    return cannot_run;
  }
  if (!report.error.empty()) return cannot_run;
  return std::ranges::count(report.kernels, Status::refused, &KernelReport::status) == 0 ? all_ported : some_refused;
}

ExitStatus run(const Flags& flags) {
  Report report{.file = flags.parse.file};
  const auto work = [&] {
    try {
      port_file(flags, report);
    } catch (const InputError& error) {
      report.error = error.what();
    }
    return std::to_string(conclude(flags, report));
  };
  try {
    // Clang itself can crash or hang on a file.
    return static_cast<ExitStatus>(std::stoi(isolated(work, flags.limits())));
  } catch (const StepFailed& failure) {
    report.error = fmt::format("reading {} {}", flags.parse.file, failure.what());
    return conclude(flags, report);
  }
}

}  // namespace
}  // namespace safetile::detail::port

int main(int count, char** words) try {
  namespace port = safetile::detail::port;
  // A closed pipe or a file that is too large is then an error that can be reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A parent that ignores SIGCHLD would leave no child to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  const auto flags = port::read_flags(count, words);
  if (const auto* status = std::get_if<port::ExitStatus>(&flags)) return *status;
  return port::run(std::get<port::Flags>(flags));
} catch (const std::exception& error) {
  std::fprintf(stderr, "safetile-port: error: %s\n", error.what());
  return safetile::detail::port::cannot_run;
}
