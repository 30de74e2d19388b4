// What checking a launch finds out, kept so that the next launch like it checks only what differs.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/specialization.hpp"
#include "partition/launch_rules.hpp"
#include "runtime/step.hpp"

namespace safetile::detail {

/// All that a launch is told apart from its arguments.
struct LaunchSettings {
  Options options;
  bool checked = true;
  bool is_in_graph = false;
  Backend* stream_device = nullptr;
  std::optional<GridRequest> grid;

  friend bool operator==(const LaunchSettings&, const LaunchSettings&) = default;
};

/// How a launch differs from the last one that passed every check.
struct LaunchChanges {
  /// Anything but the other two: a setting, device, shape, stride, partition or alignment. It implies both.
  bool form = false;
  bool addresses = false;
  bool scalars = false;
};

/// It owns no tensor and never asks which storage one is: the checks read only the device, address and layout.
class PreparedLaunch {
 public:
  /// Takes the addresses and scalars of a new launch, which counts as refused until `accept`. If the form has changed,
  /// nothing here is valid until `reset`.
  LaunchChanges update(const LaunchSettings& settings, std::span<const LaunchArgument> arguments);
  /// Starts again from arguments that are all there, and on one device. It leaves no code and no claims.
  void reset(const LaunchSettings& settings, std::span<const LaunchArgument> arguments);
  /// From now on, a change in the stride_class of this Scalar is one of form.
  void depend_on_stride(std::size_t argument) { forms_.data()[argument].is_stride = true; }
  void accept() { is_accepted_ = true; }

  ir::Invocation invocation() const { return {span_of(values), tiling.grid}; }

  Backend* device = nullptr;
  /// Null for an empty grid, which touches nothing and ends when the work before it does.
  const std::shared_ptr<const Executable>* code = nullptr;
  Tiling tiling;
  PerArgument<ir::Argument> values;
  PerArgument<Footprint> footprints;
  /// If there is code, one for each footprint that is not empty.
  PerArgument<Claim> claims;
  /// That of `code`.
  ir::Specialization specialization;

 private:
  /// What the checks read of an argument, beyond its value.
  struct Form {
    bool is_tensor;
    DType dtype;
    int rank;
    int element_size;
    PartitionMap partition;
    Bits chunk_length;
    bool is_stride = false;
  };

  bool is_accepted_ = false;
  LaunchSettings settings_;
  PerArgument<Form> forms_;
};

/// A kernel's last launch for each of a few shapes. Any thread may use it, and none ever waits.
class RecentLaunches {
 public:
  /// Returns a launch to its slot, or deletes one that has none.
  struct GiveBack {
    std::atomic<bool>* is_lent;

    void operator()(PreparedLaunch* launch) const {
      if (is_lent == nullptr) return delete launch;
      is_lent->store(false, std::memory_order_release);
    }
  };
  /// It must end before the RecentLaunches does.
  using Loan = std::unique_ptr<PreparedLaunch, GiveBack>;

  /// The launch that is likeliest to match, for the caller alone; a blank one if another caller has that.
  Loan borrow(std::span<const LaunchArgument> arguments);
  static Loan blank() { return {new PreparedLaunch, {nullptr}}; }

 private:
  static constexpr int slot_bits = 4;

  struct Slot {
    std::atomic<bool> is_lent{false};
    std::unique_ptr<PreparedLaunch> launch;
  };

  std::array<Slot, 1 << slot_bits> slots_;
};

}  // namespace safetile::detail
