#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "translate/model/headers.hpp"
#include "translate/model/model.hpp"
#include "translate/model/text.hpp"

namespace safetile::detail::port {
namespace {

using namespace model;

std::string without_includes(std::string_view source) {
  std::string code;
  for (const std::string_view line : lines_of(source)) {
    if (!line.starts_with("#include ")) code.append(line) += '\n';
  }
  return std::string(trimmed(code)) + '\n';
}

/// Keeps one kernel's macros from changing the next kernel.
std::string undefinitions_for(std::string_view code) {
  std::set<std::string_view> macros;
  for (const std::string_view line : lines_of(code)) {
    const std::vector<std::string_view> words = words_of(line);
    if (trimmed(line).starts_with('#') && words.size() > 1 && words[0] == "define") macros.insert(words[1]);
  }
  std::string lines;
  for (const std::string_view macro : macros) lines += fmt::format("#undef {}\n", macro);
  return lines;
}

}  // namespace

std::string hip_file_of(const std::vector<ModelResult>& results, const std::string& source_name) {
  const bool several = std::ranges::count_if(results, &ModelResult::accepted) > 1;
  std::string body;
  for (const ModelResult& result : results) {
    if (!result.accepted()) continue;
    std::string code = without_includes(result.source);
    if (several) code = fmt::format("namespace hip_{} {{\n\n{}\n}}\n{}", result.kernel, code, undefinitions_for(code));
    body += fmt::format("\n// {}\n{}", result.touched, code);
  }
  return fmt::format(
      "// From {}, by safetile-port --to hip.\n"
      "// Each kernel gave its original's results when both were emulated, with warps of 32 lanes.\n{}{}",
      one_line(source_name, 200), includes_for(body, Dialect::hip), body);
}

}  // namespace safetile::detail::port
