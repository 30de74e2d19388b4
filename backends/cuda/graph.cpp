#include "backends/cuda/graph.hpp"

#include <vector>

namespace safetile::detail::cuda {
namespace {

using gpu::Status;

CUDA_KERNEL_NODE_PARAMS parameters_of(const gpu::KernelCall& call) {
  CUDA_KERNEL_NODE_PARAMS kernel{};
  kernel.func = static_cast<CUfunction>(call.function);
  kernel.gridDimX = call.blocks;
  kernel.blockDimX = call.threads;
  kernel.gridDimY = kernel.gridDimZ = kernel.blockDimY = kernel.blockDimZ = 1;
  kernel.sharedMemBytes = call.shared_bytes;
  kernel.kernelParams = call.parameters;
  return kernel;
}

CUDA_MEMCPY3D parameters_of(const Transfer& transfer) {
  CUDA_MEMCPY3D copy{};  // NOLINT(bugprone-invalid-enum-default-initialization): the next line sets both.
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = device_pointer(transfer.source);
  copy.dstDevice = device_pointer(transfer.target);
  copy.WidthInBytes = transfer.bytes;
  copy.Height = copy.Depth = 1;
  return copy;
}

class CudaGraph final : public gpu::DriverGraph {
 public:
  CudaGraph(const gpu::Chip& chip, CUcontext context) : chip_(chip), context_(context) {}
  ~CudaGraph() override {
    gpu::clean_up(chip_, [&] {
      if (executable_ != nullptr) driver().cuGraphExecDestroy(executable_);
      if (graph_ != nullptr) driver().cuGraphDestroy(graph_);
    });
  }

  Status create() override { return driver().cuGraphCreate(&graph_, 0); }
  Status add_kernel(const gpu::KernelCall& call) override {
    const CUDA_KERNEL_NODE_PARAMS kernel = parameters_of(call);
    return driver().cuGraphAddKernelNode(&nodes_.emplace_back(), graph_, nullptr, 0, &kernel);
  }
  Status add_copy(const Transfer& transfer) override {
    const CUDA_MEMCPY3D copy = parameters_of(transfer);
    return driver().cuGraphAddMemcpyNode(&nodes_.emplace_back(), graph_, nullptr, 0, &copy, context_);
  }
  // One edge a call: if a batch starts with a programmatic edge, driver 580 does not wait on its full ones either.
  Status add_edge(int earlier, int later, bool starts_early) override {
    CUgraphEdgeData kind{};
    if (starts_early) {
      kind.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
      kind.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    return driver().cuGraphAddDependencies(graph_, &nodes_[earlier], &nodes_[later], &kind, 1);
  }
  Status instantiate() override { return driver().cuGraphInstantiate(&executable_, graph_, 0); }
  Status update_kernel(int node, const gpu::KernelCall& call) override {
    const CUDA_KERNEL_NODE_PARAMS kernel = parameters_of(call);
    return driver().cuGraphExecKernelNodeSetParams(executable_, nodes_[node], &kernel);
  }
  bool update_copy(int node, const Transfer& transfer) override {
    const CUDA_MEMCPY3D copy = parameters_of(transfer);
    return driver().cuGraphExecMemcpyNodeSetParams(executable_, nodes_[node], &copy, context_) == CUDA_SUCCESS;
  }
  Status launch(gpu::StreamHandle stream) override {
    return driver().cuGraphLaunch(executable_, static_cast<CUstream>(stream));
  }

 private:
  const gpu::Chip& chip_;
  CUcontext context_;
  CUgraph graph_ = nullptr;  // An update names a node of it, so it is kept.
  CUgraphExec executable_ = nullptr;
  std::vector<CUgraphNode> nodes_;
};

}  // namespace

std::unique_ptr<gpu::DriverGraph> make_graph(const gpu::Chip& chip, CUcontext context) {
  return std::make_unique<CudaGraph>(chip, context);
}

}  // namespace safetile::detail::cuda
