#include "translate/tool/porter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "translate/lift/lift.hpp"
#include "translate/parse/sources.hpp"
#include "translate/tool/lifting.hpp"
#include "translate/tool/output.hpp"

namespace safetile::detail::port {
namespace {

std::string source_name(const Flags& flags) { return std::filesystem::path(flags.parse.file).filename(); }

}  // namespace

void apply_verdict(KernelReport& report, Verdict verdict) {
  if (verdict.outcome == Outcome::wrong) {
    report.refusal = {report.kernel.place, "its port differs from it: " + verdict.message,
                      verdict.advice.empty() ? "the port was dropped; port this kernel by hand" : verdict.advice};
    report.port.reset();
  } else if (verdict.outcome == Outcome::races) {
    const auto& place = verdict.race.empty() ? report.kernel.place : verdict.race.front().place;
    report.refusal = {place, "data race", verdict.advice.empty() ? verdict.message : verdict.advice, verdict.race};
    report.port.reset();
  }
  report.verdict = std::move(verdict);
}

KernelReport Porter::port(const Kernel& kernel) {
  KernelReport report{.kernel = kernel, .refusal = kernel.refusal};
  if (kernel.refusal) return report;
  if (!flags_.to_hip) lift(report);
  if (report.port && flags_.verifies) {
    apply_verdict(report, verify(*kernel.declaration, *report.port, header_for({*report.port}), flags_.verify));
  }
  if (!report.port && flags_.asks_model) ask_model(report);
  if (report.port && !flags_.gpu_tests.empty()) add_gpu_test(report);
  return report;
}

LiftOptions Porter::options_for(const Kernel& kernel) const {
  return {.name = kernel.name,
          .block = kernel.block,
          .shared_bytes = kernel.shared_bytes,
          .tensor_cores = flags_.tensor_cores};
}

std::string Porter::header_for(const std::vector<Port>& ports) const { return header_of(ports, source_name(flags_)); }

void Porter::lift(KernelReport& report) const {
  const auto start = std::chrono::steady_clock::now();
  auto result = lift_in_isolation(report.kernel, options_for(report.kernel), flags_.limits());
  report.lift_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (auto* port = std::get_if<Port>(&result)) {
    report.port = std::move(*port);
  } else {
    report.refusal = std::get<Refusal>(std::move(result));
  }
}

void Porter::ask_model(KernelReport& report) {
  const auto& kernel = report.kernel;
  if (unreachable_) {
    report.model = unreachable_;
  } else if (flags_.to_hip) {
    report.model = hip_with_model(parsed_, kernel, flags_.verify, flags_.model);
  } else {
    report.model = port_with_model(parsed_, kernel, *report.refusal, options_for(kernel), flags_.verify, flags_.model);
  }
  if (report.model->unreachable) unreachable_ = report.model;
  if (report.model->accepted()) {
    report.port = report.model->port;
    report.verdict = report.model->verdict;
  } else if (flags_.to_hip) {
    report.refusal = {kernel.place, "no HIP form of it was verified",
                      report.model->unreachable ? "start a server with scripts/serve-model, or give --model-url"
                                                : "try another --model"};
  }
}

void Porter::add_gpu_test(KernelReport& report) const {
  const auto folder = std::filesystem::path(flags_.gpu_tests) / report.port->name;
  const bool holds_input = std::ranges::any_of(
      parsed_.files_read, [&](const std::filesystem::path& file) { return same_file(file.parent_path(), folder); });
  const auto problem = holds_input ? fmt::format("{} holds an input", folder.string())
                                   : write_gpu_test(*report.kernel.declaration, *report.port,
                                                    header_for({*report.port}), flags_.verify, folder);
  if (problem) {
    report.kernel.notes.push_back("no GPU test was written: " + *problem);
  } else {
    report.gpu_test = folder;
  }
}

std::string Porter::code_of(const std::vector<KernelReport>& reports) const {
  std::vector<Port> ports;
  std::vector<ModelResult> answers;
  for (const auto& report : reports) {
    if (report.port) ports.push_back(*report.port);
    if (report.model && report.model->accepted()) answers.push_back(*report.model);
  }
  if (flags_.to_hip) return answers.empty() ? "" : hip_file_of(answers, source_name(flags_));
  if (ports.empty()) return {};
  auto header = header_for(ports);
  try {
    return isolated([&] { return formatted(header); }, flags_.limits());
  } catch (const StepFailed& failure) {
    fmt::print(stderr, "note: the output is not formatted, as clang-format {}\n", failure.what());
    return header;
  }
}

}  // namespace safetile::detail::port
