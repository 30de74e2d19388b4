// A pipeline as the planner sees it: with numbers in place of its memory and its Scalars.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "fusion/plan.hpp"
#include "jit/fusion/held_launch.hpp"

namespace safetile::detail {

class Outline {
 public:
  /// The steps have been prepared. `needed` has the temporaries that later work reads.
  Outline(std::span<Task* const> steps, const Temporaries& needed, const FuseOptions& options);

  /// Equal for pipelines that have the same plan, so long as their kernels live.
  const std::vector<std::int64_t>& key() const { return key_; }
  std::vector<std::shared_ptr<KernelState>> kernels() const;
  fusion::Pipeline pipeline() const;

  const std::vector<std::shared_ptr<Storage>>& storages() const { return storages_; }
  LaunchArgument argument_for(const fusion::Operand& operand) const;

 private:
  struct Entry {
    const HeldLaunch* launch;  ///< Null for any other step.
    std::vector<fusion::Operand> operands{};
    int queue = 0;
    bool has_side_effects = false;
  };

  fusion::View view_of(const TensorData& tensor);
  void add_launch(const HeldLaunch& launch);
  void add_to_key(const fusion::Operand& operand);
  bool shares_memory() const;

  FuseOptions options_;
  std::vector<Entry> entries_;
  std::vector<std::shared_ptr<Storage>> storages_;
  std::unordered_map<const Storage*, int> storage_numbers_;
  std::vector<bool> is_scratch_;
  std::vector<LaunchArgument> scalars_;
  std::vector<std::pair<const Backend*, const Queue*>> queues_;
  bool shares_memory_ = false;
  std::vector<std::int64_t> key_;
};

}  // namespace safetile::detail
