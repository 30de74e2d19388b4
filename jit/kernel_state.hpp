#pragma once

#include <safetile/kernel.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "ir/contract.hpp"
#include "ir/specialization.hpp"
#include "runtime/backend.hpp"
#include "runtime/history.hpp"

namespace safetile::detail {

/// A traced kernel, and the binaries made from it. Any thread may use it.
class KernelState {
 public:
  explicit KernelState(ir::Function traced);

  const ir::Function& function() const { return *function_; }
  const ir::Contract& contract() const { return contract_; }
  Use use_of(std::size_t parameter) const { return uses_[parameter]; }
  bool has_mma() const { return has_mma_; }

  /// Compiles on the first request, while others for the same binary wait. A hit takes no lock.
  const std::shared_ptr<const Executable>& executable(Backend& backend, const ir::Specialization& specialization);

 private:
  struct Binary {
    Backend* backend;
    ir::Specialization specialization;
    Binary* older;
    std::mutex compiling{};
    std::atomic<bool> ready{false};
    std::shared_ptr<const Executable> code{};
  };

  Binary* find(const Backend& backend, const ir::Specialization& specialization) const;
  Binary& find_or_add(Backend& backend, const ir::Specialization& specialization);

  ir::Contract contract_;
  std::shared_ptr<const ir::Function> function_;
  std::vector<Use> uses_;
  bool has_mma_;

  std::mutex adding_;
  std::vector<std::unique_ptr<Binary>> binaries_;
  std::atomic<Binary*> newest_{nullptr};
};

/// Throws CompileError for a value that no target accepts.
void check_options(const ir::Function& kernel, Location where, const Options& options);

}  // namespace safetile::detail
