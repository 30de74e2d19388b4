#include "backends/amd/graph.hpp"

#include <vector>

#include "backends/amd/driver.hpp"

namespace safetile::detail::amd {
namespace {

using gpu::Status;

hip::KernelNodeParameters node_for(const gpu::KernelCall& call) {
  return {{call.threads, 1, 1}, nullptr, call.function, {call.blocks, 1, 1}, call.parameters, call.shared_bytes};
}

class HipGraph final : public gpu::DriverGraph {
 public:
  explicit HipGraph(const gpu::Chip& chip) : chip_(chip) {}
  ~HipGraph() override {
    gpu::clean_up(chip_, [&] {
      if (executable_ != nullptr) driver().hipGraphExecDestroy(executable_);
      if (graph_ != nullptr) driver().hipGraphDestroy(graph_);
    });
  }

  Status create() override { return driver().hipGraphCreate(&graph_, 0); }
  Status add_kernel(const gpu::KernelCall& call) override {
    const hip::KernelNodeParameters kernel = node_for(call);
    return driver().hipGraphAddKernelNode(&nodes_.emplace_back(), graph_, nullptr, 0, &kernel);
  }
  Status add_copy(const Transfer& transfer) override {
    return driver().hipGraphAddMemcpyNode1D(&nodes_.emplace_back(), graph_, nullptr, 0, transfer.target,
                                            transfer.source, transfer.bytes, hip::memcpy_default);
  }
  Status add_edge(int earlier, int later, bool /*starts_early*/) override {
    return driver().hipGraphAddDependencies(graph_, &nodes_[earlier], &nodes_[later], 1);
  }
  Status instantiate() override { return driver().hipGraphInstantiateWithFlags(&executable_, graph_, 0); }
  Status update_kernel(int node, const gpu::KernelCall& call) override {
    const hip::KernelNodeParameters kernel = node_for(call);
    ++updates_;
    return driver().hipGraphExecKernelNodeSetParams(executable_, nodes_[node], &kernel);
  }
  // HIP chooses how a node copies from where its memory is, so a copy that moves is simply built again.
  bool update_copy(int /*node*/, const Transfer& /*transfer*/) override { return false; }
  // Each update takes new memory for the node's arguments, which HIP frees only with the graph.
  bool is_worn() const override {
    constexpr std::size_t most_updates_a_node = 1024;
    return updates_ >= most_updates_a_node * nodes_.size() && updates_ > 0;
  }
  Status launch(gpu::StreamHandle stream) override { return driver().hipGraphLaunch(executable_, stream); }

 private:
  const gpu::Chip& chip_;
  void* graph_ = nullptr;  // An update names a node of it, so it is kept.
  void* executable_ = nullptr;
  std::vector<void*> nodes_;
  std::size_t updates_ = 0;
};

}  // namespace

std::unique_ptr<gpu::DriverGraph> make_graph(const gpu::Chip& chip) { return std::make_unique<HipGraph>(chip); }

}  // namespace safetile::detail::amd
