// The fake driver's graphs. A launch always runs the latest node that it may, so a missing edge gives a wrong answer.
#include <algorithm>
#include <cstring>
#include <deque>

#include "tests/runtime/cuda/fake/driver.hpp"

using safetile::testing::fake_driver;
using safetile::testing::FakeEdge;

// NOLINTBEGIN(readability-identifier-naming, misc-unused-parameters): the driver chose these names and parameters.
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct CUgraphNode_st {
  CUgraph graph;
  int index;
  std::function<void()> work;
  bool is_copy = false;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<FakeEdge> edges;
};

struct CUgraphExec_st {
  CUgraph origin;
  CUgraph_st copy;
};

namespace {

std::function<void()> work_of(const CUDA_KERNEL_NODE_PARAMS& call) {
  return fake_driver().on_launch(
      {call.gridDimX, call.blockDimX, call.sharedMemBytes, call.kernelParams, safetile::testing::name_of(call.func)});
}

std::function<void()> work_of(const CUDA_MEMCPY3D& copy) {
  return [copy] {
    std::memcpy(reinterpret_cast<void*>(copy.dstDevice), reinterpret_cast<void*>(copy.srcDevice),
                copy.WidthInBytes * copy.Height * copy.Depth);
  };
}

void run(const CUgraph_st& graph, int node, std::vector<bool>& done) {
  if (done[node]) return;
  done[node] = true;
  for (auto edge = graph.edges.rbegin(); edge != graph.edges.rend(); ++edge) {
    if (edge->to == node) run(graph, edge->from, done);
  }
  graph.nodes[node].work();
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  *graph = new CUgraph_st;
  ++fake_driver().graph_objects;
  return CUDA_SUCCESS;
}
CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  --fake_driver().graph_objects;
  return CUDA_SUCCESS;
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, std::size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* call) {
  if (count != 0) return CUDA_ERROR_NOT_SUPPORTED;
  if (call->gridDimX * call->gridDimY * call->gridDimZ == 0) return CUDA_ERROR_INVALID_VALUE;
  *node = &graph->nodes.emplace_back(CUgraphNode_st{graph, static_cast<int>(graph->nodes.size()), work_of(*call)});
  return CUDA_SUCCESS;
}
CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, std::size_t count,
                              const CUDA_MEMCPY3D* copy, CUcontext context) {
  if (count != 0 || copy->WidthInBytes == 0) return CUDA_ERROR_INVALID_VALUE;
  *node =
      &graph->nodes.emplace_back(CUgraphNode_st{graph, static_cast<int>(graph->nodes.size()), work_of(*copy), true});
  return CUDA_SUCCESS;
}
CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                        CUcontext context) {
  if (node->graph != executable->origin || !fake_driver().updates_copies) return CUDA_ERROR_INVALID_VALUE;
  executable->copy.nodes[node->index].work = work_of(*copy);
  ++fake_driver().nodes_updated;
  return CUDA_SUCCESS;
}
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* kinds, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const FakeEdge edge{from[i]->index, to[i]->index, kinds[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    if (edge.is_programmatic != (kinds[i].from_port == CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC) ||
        kinds[i].to_port != 0 || std::ranges::count(graph->edges, edge) > 0) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    if (edge.is_programmatic && (from[i]->is_copy || to[i]->is_copy)) return CUDA_ERROR_INVALID_VALUE;
    graph->edges.push_back(edge);
  }
  return CUDA_SUCCESS;
}
CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  *executable = new CUgraphExec_st{graph, *graph};
  ++fake_driver().graph_objects;
  ++fake_driver().graphs_instantiated;
  fake_driver().edges = graph->edges;
  return CUDA_SUCCESS;
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  --fake_driver().graph_objects;
  return CUDA_SUCCESS;
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* call) {
  if (node->graph != executable->origin) return CUDA_ERROR_INVALID_VALUE;
  executable->copy.nodes[node->index].work = work_of(*call);
  ++fake_driver().nodes_updated;
  return CUDA_SUCCESS;
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ++fake_driver().graphs_launched;
  return safetile::testing::fake_enqueue(stream, [graph = executable->copy] {
    std::vector<bool> done(graph.nodes.size());
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) run(graph, node->index, done);
  });
}

// NOLINTEND(readability-identifier-naming, misc-unused-parameters)
