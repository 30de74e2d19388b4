// What has one owner cannot be copied, run twice or used after a move.
#include <utility>

#include "tests/compile_fail/mistake.hpp"

using Vector = st::Tensor<float, 1>;
using Partition = st::Partition<float, 1>;

st::Op<> work();
void take(Vector tensor);

#if TWINS || A_COPY_OF_A_TENSOR  // a tensor cannot be copied: use std::move, a reference or clone
Vector copy(const Vector& x) { return MISTAKE(x, x.clone()); }
#endif

#if TWINS || A_COPY_ASSIGNMENT_OF_A_TENSOR  // a tensor cannot be copied: use std::move, a reference or clone
void assign(Vector& z, const Vector& x) { z = MISTAKE(x, x.clone()); }
#endif

#if TWINS || A_COPY_OF_A_PARTITION  // a partition cannot be copied: use std::move
Partition copy(Partition& z) { return MISTAKE(z, std::move(z)); }
#endif

#if TWINS || A_COPY_OF_AN_OPERATION  // an operation cannot be copied: use std::move
void copy(st::Op<> op) { const st::Op<> other = MISTAKE(op, std::move(op)); }
#endif

#if TWINS || A_COPY_OF_A_FUTURE  // a future cannot be copied: use std::move
void copy(st::Future<> future) { const st::Future<> other = MISTAKE(future, std::move(future)); }
#endif

#if TWINS || A_COPY_OF_A_GRAPH  // a graph cannot be copied: use std::move or a reference
void copy(st::Graph graph) { const st::Graph other = MISTAKE(graph, std::move(graph)); }
#endif

#if TWINS || A_CAPTURE_OF_A_GIVEN_TENSOR  // a graph cannot hand a tensor back: lend it
st::Graph record(st::Op<MISTAKE(Vector, void)> op) { return st::capture(std::move(op)); }
#endif

#if TWINS || A_REBIND_TO_ANOTHER_TYPE  // rebind needs two tensors or views of one element type and rank
void swap(st::Graph& graph, Vector& x, st::Tensor<MISTAKE(int, float), 1>& y) { graph.rebind(x, y); }
#endif

#if TWINS || SYNC_ON_AN_LVALUE  // this consumes the operation
void run(st::Op<> op) { MISTAKE(op, std::move(op)).sync(); }
#endif

#if TWINS || ASYNC_ON_AN_LVALUE  // this consumes the operation
auto start(st::Op<> op) { return MISTAKE(op, std::move(op)).async(); }
#endif

#if TWINS || THEN_ON_AN_LVALUE  // this consumes the operation
auto chain(st::Op<> op) { return MISTAKE(op, std::move(op)).then(work()); }
#endif

#if TWINS || A_FILL_OF_A_CONST_TENSOR  // a const or temporary tensor cannot be written
auto clear(MISTAKE(const Vector, Vector) & z) { return st::fill(z, 0); }
#endif

#if TWINS || AN_OPERATION_THAT_IS_DROPPED  // does nothing until it is run: add .sync() or .async()
void forget() { MISTAKE(work(), work().sync()); }
#endif

#if TWINS || CLANG_A_READ_OF_A_MOVED_TENSOR  // while it is in the 'consumed' state
auto read_moved(Vector x) {
  take(MISTAKE(std::move(x), x.clone()));
  return x.to_host();
}
#endif

#if TWINS || CLANG_A_READ_OF_A_TENSOR_THAT_WAS_GIVEN_AWAY  // while it is in the 'consumed' state
auto read_given(const st::Device& device) {
  auto z = st::zeros<float>(device, {8});
  const auto tiles = st::partition(MISTAKE(std::move(z), z));
  return z.to_host();
}
#endif

#if TWINS || CLANG_A_SECOND_RUN_OF_AN_OPERATION  // while it is in the 'consumed' state
void run_twice() {
  auto op = work();
  std::move(op).sync();
  MISTAKE(std::move(op), work()).sync();
}
#endif

#if TWINS || CLANG_A_SECOND_GET_OF_A_FUTURE  // while it is in the 'consumed' state
void get_twice() {
  auto future = work().async();
  MISTAKE(future.get(), future.is_ready());
  future.get();
}
#endif
