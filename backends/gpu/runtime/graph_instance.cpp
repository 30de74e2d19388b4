#include "backends/gpu/runtime/graph_instance.hpp"

#include <algorithm>
#include <utility>

#include "backends/gpu/runtime/loaded_kernel.hpp"

namespace safetile::detail::gpu {
namespace {

const LoadedKernel& kernel_of(const KernelNode& node) { return static_cast<const LoadedKernel&>(*node.code); }

}  // namespace

GraphInstance::GraphInstance(const Chip& chip, std::mutex& mutex, std::shared_ptr<const KernelGraph> kernels)
    : chip_(chip), original_(std::move(kernels)), held_(original_) {
  for (int index = 0; index < std::ssize(original_->nodes); ++index) {
    for (const ParamSlot slot : original_->nodes[index].slots) {
      if (slot.param >= std::ssize(nodes_of_param_)) nodes_of_param_.resize(slot.param + 1);
      nodes_of_param_[slot.param].push_back(index);
    }
  }
  if (!chip_.has_graphs()) return;
  const ChipScope scope(chip_);
  {
    const std::lock_guard lock(mutex);
    add_nodes(*original_);
  }
  instantiate();
}

void GraphInstance::add_nodes(const KernelGraph& kernels) {
  graph_ = chip_.make_graph();
  chip_.check(graph_->create(), "create a graph");
  for (std::size_t index = 0; index < kernels.nodes.size(); ++index) {
    const KernelNode& node = kernels.nodes[index];
    if (node.code) {
      const KernelCall call = kernel_of(node).bind({node.arguments, node.grid}, kernels.fault_flags + index);
      chip_.check(graph_->add_kernel(call), "add a kernel to a graph");
    } else {
      chip_.check(graph_->add_copy(node.transfer), "add a copy to a graph");
    }
  }
}

void GraphInstance::instantiate() {
  add_edges();
  chip_.check(graph_->instantiate(), "instantiate a graph");
}

void GraphInstance::add_edges() {
  const Dependences& dependences = original_->dependences;
  const std::vector<KernelNode>& nodes = original_->nodes;
  std::vector<int> successors(nodes.size());
  for (const std::vector<int>& earlier : dependences) {
    for (const int node : earlier) ++successors[node];
  }
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const int earlier : dependences[node]) {
      // Only along a chain: at a fork or a join, blocks that wait would take room from a branch that can run.
      const bool starts_early = dependences[node].size() == 1 && successors[earlier] == 1 && nodes[earlier].code &&
                                nodes[node].code && kernel_of(nodes[node]).starts_early();
      chip_.check(graph_->add_edge(earlier, node, starts_early), "order the kernels of a graph");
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
  const KernelCall call = kernel_of(node).bind({arguments, node.grid}, kernels.fault_flags + index);
  chip_.check(graph_->update_kernel(index, call), "update a kernel of a graph");
}

bool GraphInstance::update_nodes(const KernelGraph& held, const KernelGraph& kernels,
                                 std::span<const ir::Argument> params) {
  for (int index = 0; index < std::ssize(kernels.nodes); ++index) {
    const KernelNode& node = kernels.nodes[index];
    if (held.nodes[index].arguments_with(params) != node.arguments_with(params)) update_node(kernels, index, params);
    if (held.nodes[index].transfer != node.transfer && !graph_->update_copy(index, node.transfer)) return false;
  }
  return true;
}

void GraphInstance::launch_in_turn(StreamHandle stream, const KernelGraph& kernels,
                                   std::span<const ir::Argument> params) const {
  for (std::size_t index = 0; index < kernels.nodes.size(); ++index) {
    const KernelNode& node = kernels.nodes[index];
    if (node.code) {
      kernel_of(node).launch(stream, {node.arguments_with(params), node.grid}, kernels.fault_flags + index);
    } else {
      chip_.check(chip_.copy(node.transfer, stream), "copy a tensor");
    }
  }
}

void GraphInstance::launch(StreamHandle stream, const std::shared_ptr<const KernelGraph>& kernels,
                           std::span<const ir::Argument> params) {
  if (!graph_) return launch_in_turn(stream, *kernels, params);
  // If anything here throws, the next launch builds it again.
  const std::shared_ptr<const KernelGraph> held = std::exchange(held_, nullptr);
  if (!held || graph_->is_worn() || (held != kernels && !update_nodes(*held, *kernels, params))) {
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
  chip_.check(graph_->launch(stream), "launch a graph");
}

}  // namespace safetile::detail::gpu
