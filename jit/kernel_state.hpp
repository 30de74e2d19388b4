#pragma once

#include <safetile/kernel.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/contract.hpp"
#include "ir/lane_profile.hpp"
#include "ir/specialization.hpp"
#include "jit/prepared_launch.hpp"
#include "runtime/backend.hpp"
#include "runtime/history.hpp"

namespace safetile::detail {

struct StoredKernel;

/// A traced kernel, and the binaries made from it. Any thread may use it.
class KernelState {
 public:
  /// With `writes_scratch`, nothing that its Muts and Atomics held before it counts, poison included.
  explicit KernelState(ir::Function traced, bool writes_scratch = false);
  /// For a kernel whose uses of its parameters are known already.
  KernelState(ir::Function traced, std::vector<Use> uses) : KernelState(std::move(traced)) { uses_ = std::move(uses); }
  /// For one from a file. Its function has a signature and checks, and no operations.
  explicit KernelState(const StoredKernel& stored);

  /// Null unless it is from a file.
  const StoredKernel* stored() const { return stored_; }
  /// Throws CompileError for one from a file, saying that it cannot be `used` so.
  void require_source(std::string_view used) const;
  /// As it was traced, with its requirements still in it.
  const ir::Function& traced() const { return traced_; }
  const ir::Function& function() const { return *function_; }
  const ir::Contract& contract() const { return contract_; }
  Use use_of(std::size_t parameter) const { return uses_[parameter]; }
  bool counts_turns(std::size_t parameter) const { return loop_counts_[parameter]; }
  bool has_mma() const { return has_mma_; }
  /// If a GPU gives each of its lanes a thread: the most programs whose threads can be numbered in 32 bits.
  std::optional<std::int64_t> few_programs(int warps) const;
  /// Whether such a kernel gains from knowing what divides this Scalar.
  bool is_stride(std::size_t parameter) const;
  RecentLaunches& recent_launches() { return recent_launches_; }

  /// The kernel that ir::with_placements makes of this one; the same each time for equal parameters.
  std::shared_ptr<KernelState> placed(const std::vector<Parameter>& parameters);

  /// Compiles on the first request, while others for the same binary wait and share its failure, if it fails. A later
  /// request tries again. A hit takes no lock.
  const std::shared_ptr<const Executable>& executable(Backend& backend, const ir::Specialization& specialization);

 private:
  struct Binary {
    Backend* backend;
    ir::Specialization specialization;
    Binary* older;
    std::mutex compiling{};
    std::atomic<bool> ready{false};
    std::shared_ptr<const Executable> code{};
    std::atomic<int> failures{0};
    std::function<void()> throw_last_failure{};
  };

  void compile(Binary& binary) const;
  Binary* find(const Backend& backend, const ir::Specialization& specialization) const;
  Binary& find_or_add(Backend& backend, const ir::Specialization& specialization);

  ir::Function traced_;
  ir::Contract contract_;
  std::shared_ptr<const ir::Function> function_;
  std::vector<Use> uses_;
  std::vector<bool> loop_counts_;
  bool has_mma_;
  ir::LaneProfile lane_profile_;
  const StoredKernel* stored_ = nullptr;

  std::mutex adding_;
  std::vector<std::unique_ptr<Binary>> binaries_;
  std::vector<std::shared_ptr<KernelState>> placed_;
  std::atomic<Binary*> newest_{nullptr};
  RecentLaunches recent_launches_;
};

struct MissingBinary {
  KernelState* kernel;
  Backend* backend;
  ir::Specialization specialization;

  friend bool operator==(const MissingBinary&, const MissingBinary&) = default;
};

/// Runs `work`, and abandons it at the first binary that it would have to compile or wait for.
std::optional<MissingBinary> first_missing_binary(const std::function<void()>& work);

/// Throws CompileError for a value that no target accepts.
void check_options(const ir::Function& kernel, Location where, const Options& options);

}  // namespace safetile::detail
