// Kernels from text, and verdicts on them.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <string>

#include "translate/parse/parse.hpp"
#include "translate/verify/verify.hpp"

namespace port_verify {

using namespace safetile::detail::port;
using Catch::Matchers::ContainsSubstring;

/// A file named test.cu.
class Source {
 public:
  explicit Source(const std::string& text, ParseOptions options = {}) {
    options.file = "/no such folder/test.cu";
    options.overlays.push_back({options.file, text});
    parsed_ = parse(options);
  }

  const clang::FunctionDecl& operator[](const std::string& name) const {
    for (const Kernel& kernel : parsed_.kernels) {
      if (kernel.name != name) continue;
      INFO((kernel.refusal ? kernel.refusal->construct : ""));
      REQUIRE(!kernel.refusal);
      return *kernel.declaration;
    }
    FAIL("there is no kernel " << name);
    std::abort();
  }

  Verdict compare(const std::string& original, const std::string& other, const Dim3& block = {32, 1, 1},
                  const VerifyOptions& options = {}) const {
    return compare_sources((*this)[original], (*this)[other], block, 0, options);
  }

 private:
  ParsedFile parsed_;
};

inline void check(const Verdict& verdict, Outcome outcome, const std::string& part = "") {
  CAPTURE(verdict.message, verdict.runs);
  CHECK(verdict.outcome == outcome);
  CHECK_THAT(verdict.message, ContainsSubstring(part));
}

/// The limit on time also limits the search, in steps.
inline VerifyOptions briefly() {
  VerifyOptions options;
  options.time_limit_seconds = 2;
  return options;
}

inline void needs_full_run() {
  if (std::getenv("SAFETILE_FULL") == nullptr) SKIP("it is slow, so it runs only with SAFETILE_FULL=1");
}

}  // namespace port_verify
