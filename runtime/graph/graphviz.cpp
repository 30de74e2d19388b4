#include <fmt/core.h>

#include "runtime/graph/plan.hpp"

namespace safetile::detail {
namespace {

std::string escaped(std::string_view label) {
  std::string text;
  for (const char letter : label) {
    if (letter == '"' || letter == '\\') text += '\\';
    text += letter;
  }
  return text;
}

}  // namespace

std::string to_graphviz(const GraphData& graph) {
  const GraphPlan& plan = plan_of(graph);
  std::string text = "digraph {\n";
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const GraphStep& step = plan.steps[i];
    text += fmt::format("  n{} [label=\"{}\"{}];\n", i, escaped(step.label), step.task == nullptr ? ", shape=box" : "");
    for (const int earlier : plan.dependences[i]) text += fmt::format("  n{} -> n{};\n", earlier, i);
  }
  return text + "}\n";
}

}  // namespace safetile::detail
