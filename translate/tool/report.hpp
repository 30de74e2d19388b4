// What became of each kernel, for people and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "translate/model/model.hpp"
#include "translate/parse/parse.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {

enum class Status { verified, unverified, refused };

struct KernelReport {
  Kernel kernel;
  std::optional<Port> port = {};
  std::optional<Refusal> refusal = {};  ///< Stays set if a model's answer was ported in the end.
  std::optional<Verdict> verdict = {};
  std::optional<ModelResult> model = {};
  std::string gpu_test = {};  ///< The folder, if one was written.
  double lift_seconds = 0;

  Status status() const;
};

struct Report {
  std::string file;
  ParsedFile parsed = {};
  std::vector<KernelReport> kernels = {};
  double parse_seconds = 0;
  std::string error = {};   ///< What stopped the run, if anything.
  std::string output = {};  ///< The file that was written, if any.
  std::string code = {};    ///< Set if the JSON takes its place on standard output.
};

std::string text_of(const ParsedFile& parsed);
std::string text_of(const KernelReport& report);
std::string summary_of(const Report& report);
std::string json_of(const Report& report);

/// For a kernel that is ported but unverified.
std::string why_unverified(const KernelReport& report);

}  // namespace safetile::detail::port
