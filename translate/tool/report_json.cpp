#include <array>
#include <nlohmann/json.hpp>

#include "translate/tool/report.hpp"

namespace safetile::detail::port {
namespace {

using Json = nlohmann::ordered_json;

/// It grows when a field goes or changes its meaning, and not when one is added.
constexpr int json_version = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json json(const Place& place) { return {{"file", place.file}, {"line", place.line}, {"column", place.column}}; }
Json json(const RacingAccess& access) { return {{"place", json(access.place)}, {"what", access.what}}; }
Json json(const SkippedInclude& include) { return {{"name", include.name}, {"place", json(include.place)}}; }
Json json(const ModelAttempt& attempt) {
  return {{"request", attempt.request}, {"dropped", text_or_null(attempt.dropped)}};
}

Json json(const AtomicUse& use) {
  return {{"tensor", use.tensor}, {"in_original", use.in_original}, {"place", json(use.place)}, {"why", use.why}};
}

Json json(const HostParameter& parameter) {
  return {{"name", parameter.name},
          {"type", name_of(parameter.type)},
          {"tensor", parameter.is_tensor},
          {"written", parameter.written}};
}

template <class T>
Json json(const std::vector<T>& items) {
  auto array = Json::array();
  for (const auto& item : items) array.push_back(json(item));
  return array;
}

Json json(const Refusal& refusal) {
  return {{"place", json(refusal.place)},
          {"construct", refusal.construct},
          {"advice", refusal.advice},
          {"race", json(refusal.race)}};
}

Json json(const Verdict& verdict) {
  constexpr std::array outcomes{"verified", "unverified", "wrong", "races"};
  return {{"outcome", outcomes[static_cast<int>(verdict.outcome)]},
          {"message", verdict.message},
          {"advice", text_or_null(verdict.advice)},
          {"runs", verdict.runs},
          {"ragged", verdict.ragged},
          {"outside_contract", verdict.outside_contract}};
}

Json json(const ModelResult& model) {
  return {{"name", text_or_null(model.model)},
          {"attempts", json(model.attempts)},
          {"touched", text_or_null(model.touched)}};
}

template <class T>
Json json(const std::optional<T>& item) {
  return item ? json(*item) : Json();
}

Json block_of(const Kernel& kernel) {
  if (kernel.refusal) return {};
  constexpr std::array origins{"flag", "launch_site", "launch_bounds", "assumed"};
  return {{"size", kernel.block},
          {"origin", origins[static_cast<int>(kernel.block_origin)]},
          {"launch", kernel.block_origin == BlockOrigin::launch_site ? json(kernel.launch_place) : Json()},
          {"shared_bytes", kernel.shared_bytes ? Json(*kernel.shared_bytes) : Json()}};
}

Json json_of(const KernelReport& report) {
  constexpr std::array statuses{"verified", "unverified", "refused"};
  const auto& kernel = report.kernel;
  const auto port = report.port.value_or(Port{});
  auto notes = port.notes;
  notes.insert(notes.end(), kernel.notes.begin(), kernel.notes.end());
  return {{"kernel", kernel.spelling},
          {"name", report.port ? port.name : kernel.name},
          {"place", json(kernel.place)},
          {"status", statuses[static_cast<int>(report.status())]},
          {"why_unverified", report.status() == Status::unverified ? Json(why_unverified(report)) : Json()},
          {"refusal", json(report.refusal)},
          {"block", block_of(kernel)},
          {"parameters", json(port.parameters)},
          {"atomics", json(port.atomics)},
          {"tensor_cores", port.uses_tensor_cores},
          {"notes", notes},
          {"verification", json(report.verdict)},
          {"model", json(report.model)},
          {"gpu_test", text_or_null(report.gpu_test)},
          {"lift_seconds", report.lift_seconds}};
}

}  // namespace

std::string json_of(const Report& report) {
  auto kernels = Json::array();
  double lift_seconds = 0;
  for (const auto& kernel : report.kernels) {
    kernels.push_back(json_of(kernel));
    lift_seconds += kernel.lift_seconds;
  }
  const Json all{{"version", json_version},
                 {"file", report.file},
                 {"error", text_or_null(report.error)},
                 {"parsed_file", text_or_null(report.parsed.main_file)},
                 {"flags", report.parsed.flags},
                 {"skipped_includes", json(report.parsed.skipped_includes)},
                 {"notes", report.parsed.notes},
                 {"kernels", kernels},
                 {"parse_seconds", report.parse_seconds},
                 {"lift_seconds", lift_seconds},
                 {"output", text_or_null(report.output)},
                 {"code", text_or_null(report.code)}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace safetile::detail::port
