// Checks a port by running it beside the original's source, which is emulated by a route that shares nothing with the
// lifter. All work is done in child processes, so call these while the process has one thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "translate/port.hpp"

namespace clang {
class FunctionDecl;
}

namespace safetile::detail::port {

/// Both ends are included.
struct ValueRange {
  double low = 0;
  double high = 0;
};

/// Names are those of the original's parameters, with `p.field` for a struct's. A name that a kernel lacks is ignored,
/// since one set of options serves every kernel of a file.
struct VerifyOptions {
  std::map<std::string, std::vector<double>> sizes;  ///< The values to try for a number.
  std::map<std::string, ValueRange> ranges;          ///< Of a number, or of a tensor's elements.
  std::vector<Dim3> grids;
  std::uint64_t seed = 0;
  double time_limit_seconds = 60;  ///< Of processor time, for each child process.
  std::int64_t memory_limit_mib = 4096;

  /// For `write_gpu_test`: the launch that `--bench` times. What is missing is found by scaling a valid launch.
  std::map<std::string, double> bench_sizes;
  std::optional<Dim3> bench_grid;

  // These read the values of flags, and throw std::invalid_argument with a message for the user.
  void add_size(std::string_view text);        ///< --size n=1000,4097
  void add_range(std::string_view text);       ///< --range idx=0:99
  void add_grid(std::string_view text);        ///< --grid X[,Y[,Z]]
  void add_bench_size(std::string_view text);  ///< --bench-size n=16777216
  void set_bench_grid(std::string_view text);  ///< --bench-grid X[,Y[,Z]]
};

enum class Outcome {
  verified,
  unverified,  ///< Nothing could be shown either way.
  wrong,       ///< The port's result differs from the original's.
  races,       ///< The original raced on every input that was otherwise valid.
};

struct Verdict {
  Outcome outcome = Outcome::unverified;
  std::string message;      ///< For the user: what was run, or what differed, or why nothing could be shown.
  std::string advice = {};  ///< May be empty.
  std::vector<RacingAccess> race = {};  ///< Both accesses, if the original races.
  std::vector<std::string> runs = {};   ///< The inputs on which both agreed, such as "n=1000, grid 4".
  bool ragged = false;                  ///< In one of these, a size was no multiple of the block's.
  int outside_contract = 0;             ///< Valid inputs that the port's host function declined.
};

// Only the kernels and their callees need be free of errors. Failures are verdicts: these functions do not throw.

/// `header` defines `ported::<port.name>`. It comes from `header_of`.
Verdict verify(const clang::FunctionDecl& original, const Port& port, const std::string& header, const VerifyOptions&);

/// The same for a port that was lifted from `rewrite`, which must have the parameters of `original`.
Verdict verify_rewrite(const clang::FunctionDecl& original, const clang::FunctionDecl& rewrite, const Port& port,
                       const std::string& header, const VerifyOptions&);

/// Emulates both kernels on the same inputs. They may come from different ASTs.
Verdict compare_sources(const clang::FunctionDecl& original, const clang::FunctionDecl& other, const Dim3& block,
                        std::int64_t shared_bytes, const VerifyOptions&);

/// Writes a program into `folder`, which it makes, that runs both on an NVIDIA GPU. Give each kernel its own folder.
/// Returns why it could not, or nothing.
std::optional<std::string> write_gpu_test(const clang::FunctionDecl& original, const Port& port,
                                          const std::string& header, const VerifyOptions&,
                                          const std::filesystem::path& folder);

}  // namespace safetile::detail::port
