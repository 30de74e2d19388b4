#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "backends/gpu/launch_plan.hpp"
#include "backends/gpu/runtime/launchable.hpp"
#include "backends/gpu/runtime/module.hpp"

namespace safetile::detail::gpu {

/// A kernel on one GPU. Each vendor adds `launch`, so that no virtual call stands between that and its driver.
class LoadedKernel : public Launchable {
 public:
  bool starts_early() const { return plan_.starts_early; }
  /// What `launch` would pass to the driver, valid while the device's mutex is held and until the next call.
  virtual KernelCall bind(const ir::Invocation& invocation, const std::uint32_t* fault_flag) const {
    std::int64_t blocks = ir::program_count(invocation.grid);
    if (plan_.persistent)
      blocks = std::min(resident_blocks_, (blocks + plan_.cluster - 1) / plan_.cluster * plan_.cluster);
    if (blocks > most_blocks_) refuse_grid(blocks);
    const std::byte* const arguments = std::as_bytes(invocation.arguments).data();
    for (const Copied& word : copied_) std::memcpy(word.value, arguments + word.offset, sizeof(Bits));
    for (const Computed& word : computed_) *word.value = parameter_value(word.parameter, invocation, fault_flag);
    return {function_, static_cast<unsigned>(blocks), static_cast<unsigned>(plan_.threads),
            static_cast<unsigned>(plan_.shared_bytes), addresses_.data()};
  }

 protected:
  /// `most_blocks` is what one of the driver's grids holds.
  LoadedKernel(const Chip& chip, const std::shared_ptr<const ir::Function>& traced, const LaunchPlan& plan,
               const std::string& entry, std::vector<std::byte> binary, std::int64_t most_blocks);

  const Chip& chip() const { return chip_; }
  const std::string& name() const { return name_; }
  const LaunchPlan& plan() const { return plan_; }
  FunctionHandle function() const { return function_; }
  void set_tensor_map(std::size_t index, void* descriptor) const { addresses_[index] = descriptor; }
  /// For a persistent kernel. Throws CompileError if there are none.
  void set_resident_blocks(const ir::Function& traced, std::int64_t blocks);
  void check_launch(Status status) const;

 private:
  /// A parameter that is a word of the arguments as it stands, as most are.
  struct Copied {
    std::size_t offset;  // In bytes, from the first argument.
    Bits* value;
  };
  struct Computed {
    KernelParameter parameter;
    Bits* value;
  };

  [[noreturn, gnu::noinline]] void refuse_grid(std::int64_t blocks) const;

  const Chip& chip_;
  std::string name_;
  LaunchPlan plan_;
  Module module_;
  FunctionHandle function_;
  std::int64_t most_blocks_;
  std::int64_t resident_blocks_ = 0;

  // Reused by each launch.
  mutable std::vector<Bits> values_;
  mutable std::vector<void*> addresses_;
  std::vector<Copied> copied_;
  std::vector<Computed> computed_;
};

}  // namespace safetile::detail::gpu
