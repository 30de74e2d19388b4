// Compiles a port with the host's compiler, and runs it in a process of its own.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "translate/verify/binding.hpp"
#include "translate/verify/process.hpp"
#include "translate/verify/trial.hpp"

namespace safetile::detail::port {

class PortRunner {
 public:
  /// Starts the compiler, which works while the caller looks for inputs.
  PortRunner(const BoundKernel&, const Port&, const std::string& header, const Limits&, std::filesystem::path folder);

  /// Throws CannotVerify if the port does not compile.
  void finish_compiling();
  Reply run(const Input&, std::vector<Bytes>& buffers, std::int64_t steps);

 private:
  const BoundKernel& kernel_;
  const Port& port_;
  Limits limits_;
  std::filesystem::path folder_;
  std::optional<Child> compiler_;
  std::optional<Child> runner_;
};

}  // namespace safetile::detail::port
