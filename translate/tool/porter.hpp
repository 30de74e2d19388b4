// Takes kernels through the stages that the flags ask for.
#pragma once

#include <string>
#include <vector>

#include "translate/tool/flags.hpp"
#include "translate/tool/report.hpp"

namespace safetile::detail::port {

class Porter {
 public:
  Porter(const Flags& flags, const ParsedFile& parsed) : flags_(flags), parsed_(parsed) {}

  KernelReport port(const Kernel& kernel);

  /// The file of all that was ported, which is empty if nothing was.
  std::string code_of(const std::vector<KernelReport>& reports) const;

 private:
  LiftOptions options_for(const Kernel& kernel) const;
  std::string header_for(const std::vector<Port>& ports) const;
  void lift(KernelReport& report) const;
  void ask_model(KernelReport& report);
  void add_gpu_test(KernelReport& report) const;

  const Flags& flags_;
  const ParsedFile& parsed_;
  std::optional<ModelResult> unreachable_;  ///< After one such result the server is left alone.
};

/// Withdraws a port that the verdict shows to be wrong, or whose original it shows to race.
void apply_verdict(KernelReport& report, Verdict verdict);

}  // namespace safetile::detail::port
