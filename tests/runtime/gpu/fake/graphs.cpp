// The fake driver's graphs. A launch always runs the latest node that it may, so a missing edge gives a wrong answer.
#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "tests/runtime/gpu/fake/calls.hpp"

namespace safetile::testing::fake {
namespace {

using Work = std::function<void()>;

struct Node {
  void* graph;
  int index;
  Work work;
  bool is_copy;
};

struct Graph {
  std::deque<Node> nodes;
  std::vector<FakeEdge> edges;
};

struct Executable {
  void* origin;
  Graph copy;
};

Graph& graph_of(void* graph) { return *static_cast<Graph*>(graph); }
const Node& node_of(void* node) { return *static_cast<Node*>(node); }

Work copying(void* target, const void* source, std::size_t bytes) {
  return [=] { std::memcpy(target, source, bytes); };
}

FakeStatus add(void** node, void* graph, Work work, bool is_copy) {
  std::deque<Node>& nodes = graph_of(graph).nodes;
  *node = &nodes.emplace_back(Node{graph, static_cast<int>(nodes.size()), std::move(work), is_copy});
  return ok;
}

FakeStatus update(void* executable, void* node, Work work) {
  auto& updated = *static_cast<Executable*>(executable);
  if (node_of(node).graph != updated.origin) return invalid_value;
  updated.copy.nodes[node_of(node).index].work = std::move(work);
  ++fake_driver().nodes_updated;
  return ok;
}

void run(const Graph& graph, int node, std::vector<bool>& done) {
  if (done[node]) return;
  done[node] = true;
  for (auto edge = graph.edges.rbegin(); edge != graph.edges.rend(); ++edge) {
    if (edge->to == node) run(graph, edge->from, done);
  }
  graph.nodes[node].work();
}

}  // namespace

FakeStatus create_graph(void** graph) {
  *graph = new Graph;
  ++fake_driver().graph_objects;
  return ok;
}
FakeStatus destroy_graph(void* graph) {
  delete static_cast<Graph*>(graph);
  --fake_driver().graph_objects;
  return ok;
}
FakeStatus add_kernel(void** node, void* graph, const FakeLaunch& call) {
  return call.blocks == 0 ? invalid_value : add(node, graph, fake_driver().on_launch(call), false);
}
FakeStatus add_copy(void** node, void* graph, void* target, const void* source, std::size_t bytes) {
  return bytes == 0 ? invalid_value : add(node, graph, copying(target, source, bytes), true);
}
FakeStatus add_edge(void* graph, void* from, void* to, bool is_programmatic) {
  const FakeEdge edge{node_of(from).index, node_of(to).index, is_programmatic};
  if (std::ranges::count(graph_of(graph).edges, edge) > 0) return invalid_value;
  if (is_programmatic && (node_of(from).is_copy || node_of(to).is_copy)) return invalid_value;
  graph_of(graph).edges.push_back(edge);
  return ok;
}
FakeStatus instantiate(void** executable, void* graph) {
  *executable = new Executable{graph, graph_of(graph)};
  ++fake_driver().graph_objects;
  ++fake_driver().graphs_instantiated;
  fake_driver().edges = graph_of(graph).edges;
  return ok;
}
FakeStatus destroy_executable(void* executable) {
  delete static_cast<Executable*>(executable);
  --fake_driver().graph_objects;
  return ok;
}
FakeStatus update_kernel(void* executable, void* node, const FakeLaunch& call) {
  return update(executable, node, fake_driver().on_launch(call));
}
FakeStatus update_copy(void* executable, void* node, void* target, const void* source, std::size_t bytes) {
  return fake_driver().updates_copies ? update(executable, node, copying(target, source, bytes)) : invalid_value;
}
FakeStatus launch_graph(void* executable, void* stream) {
  ++fake_driver().graphs_launched;
  return enqueue(stream, [graph = static_cast<Executable*>(executable)->copy] {
    std::vector<bool> done(graph.nodes.size());
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) run(graph, node->index, done);
  });
}

}  // namespace safetile::testing::fake
