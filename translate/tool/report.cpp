#include "translate/tool/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

namespace safetile::detail::port {
namespace {

/// As compilers give it, so that editors can jump there.
std::string text_of(const Place& place) {
  std::error_code error;
  const auto near = std::filesystem::path(place.file).lexically_relative(std::filesystem::current_path(error)).string();
  return fmt::format("{}:{}:{}", near.empty() || near.starts_with("..") ? place.file : near, place.line, place.column);
}

std::string origin_of(const Kernel& kernel) {
  switch (kernel.block_origin) {
    case BlockOrigin::flag: return "from --block";
    case BlockOrigin::launch_site: return "as launched at " + text_of(kernel.launch_place);
    case BlockOrigin::launch_bounds: return "from __launch_bounds__";
    case BlockOrigin::assumed: break;
  }
  return "assumed";
}

std::string outcome_of(const KernelReport& report) {
  if (report.status() == Status::refused) return "refused";
  const auto name = report.port ? " as ported::" + report.port->name : std::string(" as HIP");
  return report.status() == Status::verified ? "verified" + name : "ported" + name + ", but unverified";
}

class Lines {
 public:
  void add(std::string_view label, std::string_view value) {
    if (value.empty()) return;
    text += fmt::format("  {}: ", label);
    for (const char letter : value) text += letter == '\n' ? "\n    " : std::string(1, letter);
    text += '\n';
  }

  std::string text;
};

void add_refusal(Lines& lines, const Refusal& refusal, bool is_final) {
  lines.add(text_of(refusal.place), is_final ? refusal.construct : "the lifter refused " + refusal.construct);
  for (const auto& access : refusal.race) lines.add(text_of(access.place), access.what);
  if (is_final) lines.add("advice", refusal.advice);
}

void add_model(Lines& lines, const ModelResult& model) {
  for (const auto& attempt : model.attempts) {
    lines.add("model", fmt::format("{}: {}", attempt.request, attempt.dropped.empty() ? "used" : attempt.dropped));
  }
  lines.add("model", model.touched);
}

}  // namespace

Status KernelReport::status() const {
  if (!port && !(model && model->accepted())) return Status::refused;
  return verdict && verdict->outcome == Outcome::verified ? Status::verified : Status::unverified;
}

std::string why_unverified(const KernelReport& report) {
  return report.verdict ? report.verdict->message : "--verify was not given";
}

std::string text_of(const ParsedFile& parsed) {
  std::string text;
  for (const auto& [name, place] : parsed.skipped_includes) {
    text += fmt::format("{}: note: skipped {}, which was not found\n", text_of(place), name);
  }
  for (const auto& note : parsed.notes) text += fmt::format("note: {}\n", note);
  return text;
}

std::string text_of(const KernelReport& report) {
  const auto& kernel = report.kernel;
  const auto status = report.status();
  Lines lines{fmt::format("{}: {}: {}\n", text_of(kernel.place), kernel.spelling, outcome_of(report))};
  if (report.refusal) add_refusal(lines, *report.refusal, status == Status::refused);
  if (status == Status::verified) lines.add("check", report.verdict->message);
  if (status == Status::unverified) lines.add("why", why_unverified(report));
  if (status != Status::refused && report.verdict) lines.add("advice", report.verdict->advice);
  if (!kernel.refusal) {
    const auto shared = kernel.shared_bytes ? fmt::format("; {} bytes of extern __shared__", *kernel.shared_bytes) : "";
    lines.add("block", fmt::format("({}), {}{}", fmt::join(kernel.block, ", "), origin_of(kernel), shared));
  }
  if (report.port) {
    for (const auto& use : report.port->atomics) {
      lines.add("Atomic", fmt::format("{}{}: {} ({})", use.tensor, use.in_original ? "" : ", new in the port", use.why,
                                      text_of(use.place)));
    }
    for (const auto& note : report.port->notes) lines.add("note", note);
  }
  for (const auto& note : kernel.notes) lines.add("note", note);
  if (report.model) add_model(lines, *report.model);
  lines.add("GPU test", report.gpu_test);
  return lines.text;
}

std::string summary_of(const Report& report) {
  if (!report.error.empty()) return fmt::format("safetile-port: error: {}\n", report.error);
  const auto count = [&](Status status) { return std::ranges::count(report.kernels, status, &KernelReport::status); };
  double lift_seconds = 0;
  for (const auto& kernel : report.kernels) lift_seconds += kernel.lift_seconds;
  const bool is_empty = std::cmp_equal(count(Status::refused), report.kernels.size());
  const auto written = is_empty ? "; nothing was written" : report.output.empty() ? "" : "; wrote " + report.output;
  return fmt::format("{} verified, {} ported but unverified, {} refused (parse {:.2f} s, lift {:.2f} s){}\n",
                     count(Status::verified), count(Status::unverified), count(Status::refused), report.parse_seconds,
                     lift_seconds, written);
}

}  // namespace safetile::detail::port
