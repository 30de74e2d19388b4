// What a device is given of a graph. It holds addresses and no storage, so a queue may drop it under its mutex.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/arguments.hpp"
#include "runtime/queue.hpp"

namespace safetile::detail {

/// An argument that is the graph's Param number `param`.
struct ParamSlot {
  int argument;
  int param;
};

/// A copy of a range of bytes, to or from pinned memory.
struct Transfer {
  std::byte* target = nullptr;
  const std::byte* source = nullptr;
  std::size_t bytes = 0;

  friend bool operator==(const Transfer&, const Transfer&) = default;
};

/// A kernel, or else a transfer.
struct KernelNode {
  std::shared_ptr<const Executable> code{};  ///< Null for a transfer, and if the grid is empty.
  std::vector<ir::Argument> arguments{};
  ir::Grid grid = ir::single_program;
  std::vector<ParamSlot> slots{};
  Transfer transfer{};

  bool is_empty() const { return !code && transfer.bytes == 0; }
  /// The arguments, given the value of each Param of the graph.
  std::vector<ir::Argument> arguments_with(std::span<const ir::Argument> params) const {
    std::vector<ir::Argument> all = arguments;
    for (const ParamSlot slot : slots) all[slot.argument] = params[slot.param];
    return all;
  }
};

/// For each node, the earlier ones that it must follow, but for those that it follows through another.
using Dependences = std::vector<std::vector<int>>;

/// Nodes of one device, none of them empty.
struct KernelGraph {
  std::vector<KernelNode> nodes;
  Dependences dependences;
  /// A word of device memory for each node, with every bit set between replays. No two replays use them at once.
  std::uint32_t* fault_flags = nullptr;
};

}  // namespace safetile::detail
