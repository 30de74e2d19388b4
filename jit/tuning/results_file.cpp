#include "jit/tuning/results_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "jit/cache/file.hpp"

namespace safetile::detail::tuning {
namespace {

using cache::File;
using Json = nlohmann::ordered_json;

constexpr const char* format_name = "safetile tuning";
constexpr int format_version = 1;
/// Writing recurses.
constexpr int deepest_nesting = 100;

/// Windows' tools save text as UTF-16. Everything outside ASCII is inside a string, where JSON can escape it.
std::string without_utf16(std::string bytes) {
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  if (!is_big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;
  std::string text;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const auto byte = [&](bool is_second) { return static_cast<unsigned char>(bytes[is_second ? i + 1 : i]); };
    const unsigned unit = byte(!is_big_endian) * 256U + byte(is_big_endian);
    text += unit < 128 ? std::string(1, static_cast<char>(unit)) : fmt::format("\\u{:04x}", unit);
  }
  return text;
}

std::string read_text(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && errno == ENOENT) return "";
  return without_utf16(read_plain_file(File(descriptor)));
}

Json parse(const std::string& text) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest_nesting) throw std::runtime_error("it is nested too deeply to be a file of tuning results");
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw std::runtime_error(
        fmt::format("it is not valid JSON ({}); mend or remove it", what.substr(what.find(' ') + 1, 200)));
  }
}

Json read_document(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos)
    return {{"format", format_name}, {"version", format_version}, {"results", Json::array()}};
  Json document = parse(text);
  const auto refuse = [](std::string_view lack) {
    throw std::runtime_error(
        fmt::format("it is not a file of tuning results, as it has no {}; mend or remove it", lack));
  };
  if (!document.is_object() || !document["version"].is_number() || document["version"] < 1)
    refuse("\"version\" number");
  if (document["version"] > format_version) {
    throw std::runtime_error(
        fmt::format("it has version {}, and this safetile reads only up to {}; upgrade, or name another file",
                    document["version"].dump(), format_version));
  }
  if (document["format"] != format_name) refuse(fmt::format(R"("format": "{}")", format_name));
  if (!document["results"].is_array()) refuse("\"results\" list");
  return document;
}

std::string text_of(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// As they would be read back, with any bytes that are not UTF-8 replaced.
Json fields_of(const Problem& problem) {
  return Json::parse(text_of(
      {{"key", problem.key}, {"device", problem.device}, {"shapes", problem.shapes}, {"configs", problem.configs}}));
}

Json* find_result(Json& document, const Json& fields) {
  for (Json& result : document["results"]) {
    bool matches = true;
    for (const auto& field : fields.items())
      matches = matches && result.contains(field.key()) && result[field.key()] == field.value();
    if (matches) return &result;
  }
  return nullptr;
}

}  // namespace

std::optional<Record> read_record(const std::filesystem::path& path, const Problem& problem, std::size_t count) {
  Json document = read_document(path);
  Json* const result = find_result(document, fields_of(problem));
  if (result == nullptr) return std::nullopt;
  const double best = (*result)["best"].is_number() ? (*result)["best"].get<double>() : -1;
  if (best < 0 || best >= static_cast<double>(count) || best != std::floor(best)) return std::nullopt;
  Record record{static_cast<std::size_t>(best), Microseconds(count)};
  const Json& times = (*result)["microseconds"];
  for (std::size_t i = 0; times.is_array() && i < std::min(count, times.size()); ++i) {
    if (times[i].is_number()) record.times[i] = times[i].get<double>();
  }
  return record;
}

void write_record(const std::filesystem::path& path, const Problem& problem, const Record& record,
                  const std::string& choice) {
  // A link stays a link.
  const std::filesystem::path real = std::filesystem::weakly_canonical(path);
  cache::refuse_if_read_only(real);
  read_document(real);  // So that no lock is left beside a file that is something else.
  const File folder = cache::open_folder(real.parent_path());
  // Not the file itself, which each write replaces.
  const File turn(openat(folder.descriptor(), ("." + real.filename().string() + ".lock").c_str(),
                         O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  const cache::WriterLock lock(turn);
  Json document = read_document(real);
  const Json fields = fields_of(problem);
  Json* result = find_result(document, fields);
  if (result == nullptr) result = &document["results"].emplace_back(fields);
  (*result)["best"] = record.best;
  (*result)["choice"] = choice;
  Json& times = (*result)["microseconds"] = Json::array();
  for (const std::optional<double> time : record.times)
    times.push_back(time ? Json(std::round(*time * 100) / 100) : Json());
  replace(folder, real.filename(), text_of(document, 2) + "\n");
}

}  // namespace safetile::detail::tuning
