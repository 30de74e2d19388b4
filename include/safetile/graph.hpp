#pragma once

#include <safetile/op.hpp>
#include <safetile/view.hpp>

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace safetile {
namespace detail {

struct GraphPlan;
/// Null once moved from, which each function here refuses.
using GraphData = std::shared_ptr<const GraphPlan>;

GraphData make_graph(TaskHandle& operation, Location where);
GraphData rebind_graph(const GraphData& graph, const TensorData& old, const TensorData& replacement, bool is_writable,
                       Location where);
TaskHandle make_replay(const GraphData& graph);
std::string to_graphviz(const GraphData& graph);

}  // namespace detail

SAFETILE_LENDING_BEGIN

/// An operation that was checked and compiled once, to be run many times. It keeps its tensors and kernels alive, and
/// may be dropped while a replay is in flight.
class Graph {
 public:
  Graph(Graph&&) noexcept = default;
  Graph& operator=(Graph&&) noexcept = default;
  ~Graph() = default;
  SAFETILE_NO_COPY(Graph, a_graph_cannot_be_copied_use_std_move_or_a_reference,
                   "a graph cannot be copied: use std::move or a reference")

  /// The operation that runs the graph once, on the tensors that it has now.
  Op<> replay() const { return detail::Access::make<Op<>>(detail::make_replay(data_)); }

  /// Puts a tensor or view of the same shape in the place of `old`, and of each view of `old`. Every check is made
  /// again, and a refusal changes nothing.
  template <class Old, class New>
  void rebind(const Old& old, SAFETILE_STAYS_LIVE New&& replacement,
              detail::Location where = detail::Location::here()) {
    using From = decltype(old.view());
    using To = decltype(replacement.view());
    static_assert(std::is_same_v<typename From::value_type, typename To::value_type> && From::rank == To::rank,
                  "rebind needs two tensors or views of one element type and rank");
    data_ = detail::rebind_graph(data_, detail::Access::data(old), detail::Access::data(replacement),
                                 !std::is_const_v<typename To::element_type>, where);
  }

  /// The steps and their dependences, in Graphviz's DOT language.
  std::string graphviz() const { return detail::to_graphviz(data_); }

 private:
  friend detail::Access;
  explicit Graph(detail::GraphData data) : data_(std::move(data)) {}

  detail::GraphData data_;
};

SAFETILE_LENDING_END

/// Checks and compiles an operation, without running it. Its tensors must be lent.
template <class Result>
[[nodiscard]] Graph capture(Op<Result> operation, detail::Location where = detail::Location::here()) {
  static_assert(std::is_void_v<Result>,
                "a graph cannot hand a tensor back: lend it with st::partition(t), without std::move");
  return detail::Access::make<Graph>(detail::make_graph(detail::Access::data(operation), where));
}

}  // namespace safetile
