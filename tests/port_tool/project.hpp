// A scratch folder of sources, to parse or to run the tool in.
#pragma once

#include <sys/wait.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "translate/parse/parse.hpp"

namespace port_tool {

using namespace safetile::detail::port;
using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;

struct Run {
  int status;
  std::string out;
  std::string err;
};

class Project {
 public:
  Project() {
    auto name = (std::filesystem::temp_directory_path() / "port tool XXXXXX").string();
    REQUIRE(mkdtemp(name.data()));
    root_ = std::filesystem::canonical(name);
  }
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project() {
    std::error_code error;
    std::filesystem::remove_all(root_, error);
  }

  std::string path(const std::string& name) const { return root_ / name; }

  std::string add(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name, std::ios::binary) << text;
    return path(name);
  }

  std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(root_ / name, std::ios::binary).rdbuf();
    return text.str();
  }

  /// `arguments` go through the shell, after `before`.
  Run run(const std::string& arguments, const std::string& before = "") const {
    const auto command =
        "cd '" + root_.string() + "' && (" + before + " '" PORT_TOOL "' " + arguments + ") >.out 2>.err";
    const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
  }

 private:
  std::filesystem::path root_;
};

inline ParsedFile parse_text(const std::string& text, ParseOptions options = {}) {
  options.file = "/no such folder/test.cu";
  options.overlays.push_back({options.file, text});
  return parse(options);
}

inline Names names_in(const ParsedFile& parsed) {
  Names names;
  for (const auto& kernel : parsed.kernels) names.push_back(kernel.name);
  return names;
}

inline const Kernel& kernel_named(const ParsedFile& parsed, const std::string& name) {
  for (const auto& kernel : parsed.kernels) {
    if (kernel.name == name) return kernel;
  }
  CAPTURE(names_in(parsed));
  FAIL("there is no kernel " << name);
  std::abort();
}

/// Empty if the kernel parsed.
inline std::string fault_of(const ParsedFile& parsed, const std::string& name) {
  const auto& refusal = kernel_named(parsed, name).refusal;
  return refusal ? std::to_string(refusal->place.line) + ": " + refusal->construct + "; " + refusal->advice : "";
}

}  // namespace port_tool
