#include "backends/cuda/graph_instance.hpp"

#include <algorithm>
#include <utility>

#include "backends/cuda/loaded_kernel.hpp"

namespace safetile::detail::cuda {
namespace {

const LoadedKernel& kernel_of(const KernelNode& node) { return static_cast<const LoadedKernel&>(*node.code); }

// Addresses are unified, so the driver knows which side is pinned host memory.
CUDA_MEMCPY3D parameters_of(const Transfer& transfer) {
  CUDA_MEMCPY3D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): the next line sets both.
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = device_pointer(transfer.source);
  copy.dstDevice = device_pointer(transfer.target);
  copy.WidthInBytes = transfer.bytes;
  copy.Height = copy.Depth = 1;
  return copy;
}

}  // namespace

GraphInstance::GraphInstance(const Chip& chip, std::mutex& mutex, std::shared_ptr<const KernelGraph> kernels)
    : context_(chip.context), original_(std::move(kernels)), held_(original_) {
  for (int index = 0; index < std::ssize(original_->nodes); ++index) {
    for (const ParamSlot slot : original_->nodes[index].slots) {
      if (slot.param >= std::ssize(nodes_of_param_)) nodes_of_param_.resize(slot.param + 1);
      nodes_of_param_[slot.param].push_back(index);
    }
  }
  const ContextScope scope(context_);
  try {
    {
      const std::lock_guard lock(mutex);
      add_nodes(*original_);
    }
    instantiate();
  } catch (...) {
    destroy();
    throw;
  }
}

void GraphInstance::destroy() noexcept {
  try {
    const ContextScope scope(context_);
    if (executable_ != nullptr) driver().cuGraphExecDestroy(std::exchange(executable_, nullptr));
    if (graph_ != nullptr) driver().cuGraphDestroy(std::exchange(graph_, nullptr));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a global graph outlives the driver, which frees everything.
  }
}

void GraphInstance::add_nodes(const KernelGraph& kernels) {
  check(driver().cuGraphCreate(&graph_, 0), "create a graph");
  nodes_.assign(kernels.nodes.size(), nullptr);
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const KernelNode& node = kernels.nodes[index];
    if (node.code) {
      const CUDA_KERNEL_NODE_PARAMS call =
          kernel_of(node).bind({node.arguments, node.grid}, kernels.fault_flags + index);
      check(driver().cuGraphAddKernelNode(&nodes_[index], graph_, nullptr, 0, &call), "add a kernel to a graph");
    } else {
      const CUDA_MEMCPY3D copy = parameters_of(node.transfer);
      check(driver().cuGraphAddMemcpyNode(&nodes_[index], graph_, nullptr, 0, &copy, context_),
            "add a copy to a graph");
    }
  }
}

void GraphInstance::instantiate() {
  add_edges();
  check(driver().cuGraphInstantiate(&executable_, graph_, 0), "instantiate a graph");
}

void GraphInstance::add_edges() {
  const Dependences& dependences = original_->dependences;
  std::vector<int> successors(nodes_.size());
  for (const std::vector<int>& earlier : dependences) {
    for (const int node : earlier) ++successors[node];
  }
  for (std::size_t node = 0; node < nodes_.size(); ++node) {
    for (const int earlier : dependences[node]) {
      CUgraphEdgeData kind{};
      // Only along a chain: at a fork or a join, blocks that wait would take room from a branch that can run.
      if (dependences[node].size() == 1 && successors[earlier] == 1 && original_->nodes[earlier].code &&
          original_->nodes[node].code && kernel_of(original_->nodes[node]).starts_early()) {
        kind.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
        kind.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
      }
      // One edge a call: if a batch starts with a programmatic edge, driver 580 does not wait on its full ones either.
      check(driver().cuGraphAddDependencies(graph_, &nodes_[earlier], &nodes_[node], &kind, 1),
            "order the kernels of a graph");
    }
  }
}

bool GraphInstance::fits(const KernelGraph& kernels) const {
  return kernels.dependences == original_->dependences &&
         std::ranges::equal(kernels.nodes, original_->nodes, {}, &KernelNode::code, &KernelNode::code);
}

void GraphInstance::update_node(const KernelGraph& kernels, int index, std::span<const ir::Argument> params) {
  const KernelNode& node = kernels.nodes[index];
  const std::vector<ir::Argument> arguments = node.arguments_with(params);
  const CUDA_KERNEL_NODE_PARAMS call = kernel_of(node).bind({arguments, node.grid}, kernels.fault_flags + index);
  check(driver().cuGraphExecKernelNodeSetParams(executable_, nodes_[index], &call), "update a kernel of a graph");
}

bool GraphInstance::update_nodes(const KernelGraph& held, const KernelGraph& kernels,
                                 std::span<const ir::Argument> params) {
  for (int index = 0; index < std::ssize(nodes_); ++index) {
    const KernelNode& node = kernels.nodes[index];
    if (held.nodes[index].arguments_with(params) != node.arguments_with(params)) update_node(kernels, index, params);
    if (held.nodes[index].transfer == node.transfer) continue;
    const CUDA_MEMCPY3D copy = parameters_of(node.transfer);
    if (driver().cuGraphExecMemcpyNodeSetParams(executable_, nodes_[index], &copy, context_) != CUDA_SUCCESS)
      return false;
  }
  return true;
}

void GraphInstance::launch(CUstream stream, const std::shared_ptr<const KernelGraph>& kernels,
                           std::span<const ir::Argument> params) {
  // If anything here throws, the next launch builds it again.
  const std::shared_ptr<const KernelGraph> held = std::exchange(held_, nullptr);
  if (held != kernels && (!held || !update_nodes(*held, *kernels, params))) {
    destroy();
    add_nodes(*kernels);
    instantiate();
    held_params_.clear();
  }
  for (std::size_t param = 0; param < nodes_of_param_.size(); ++param) {
    if (!held_params_.empty() && held_params_[param] == params[param]) continue;
    for (const int index : nodes_of_param_[param]) update_node(*kernels, index, params);
  }
  held_params_.assign(params.begin(), params.end());
  held_ = kernels;
  check(driver().cuGraphLaunch(executable_, stream), "launch a graph");
}

}  // namespace safetile::detail::cuda
