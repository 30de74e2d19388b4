// Replays against a plain CUDA graph of the same kernels, and the memory that building graphs leaves behind.
#include <fmt/core.h>

#include <memory>
#include <stdexcept>
#include <vector>

#include "bench/cuda/data.hpp"
#include "bench/kernels.hpp"

namespace safetile::bench {
namespace {

constexpr std::int64_t count = 1024;

/// x += step, by way of y, in `nodes` kernels that each need the one before.
Op<> chain(int nodes, Tensor<float, 1>& x, Tensor<float, 1>& y, const Tensor<float, 1>& step) {
  std::vector<Op<>> steps;
  steps.reserve(nodes);
  for (int i = 0; i < nodes; ++i)
    steps.push_back(launch(kernels::add<float, count>, partition(i % 2 == 0 ? y : x), i % 2 == 0 ? x : y, step));
  return sequence(std::move(steps));
}

/// The driver's own recording of ordinary launches.
std::shared_ptr<CUgraphExec_st> capture_from_stream(const std::function<void(cudaStream_t)>& launches) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "cudaStreamBeginCapture");
  launches(stream);
  check_cuda(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  check_cuda(cudaGraphInstantiate(&executable, graph, 0), "cudaGraphInstantiate");
  check_cuda(cudaGraphDestroy(graph), "cudaGraphDestroy");
  check_cuda(cudaStreamDestroy(stream), "cudaStreamDestroy");
  return {executable, cudaGraphExecDestroy};
}

std::shared_ptr<CUgraphExec_st> peer_chain(const PeerKernel& add, int nodes, const void* x, const void* y,
                                           const void* step) {
  constexpr unsigned vectors = count / 4;
  return capture_from_stream([&](cudaStream_t stream) {
    for (int i = 0; i < nodes; ++i)
      add.launch_on(stream, vectors, vectors, i % 2 == 0 ? y : x, i % 2 == 0 ? x : y, step, vectors);
  });
}

void compare_replay(Comparison& comparison) {
  constexpr int nodes = 1000;
  const PeerKernel add("add_f32");
  const auto step = normal<float>(1, count);
  auto x = normal<float>(2, count);
  auto y = poisoned<float>(count);
  const auto expected = normal<float>(2, count);
  const auto between = poisoned<float>(count);
  const Graph graph = capture(chain(nodes, x, y, step));
  const auto plain = peer_chain(add, nodes, address(expected), address(between), address(step));
  const auto peer = [&] { check_cuda(cudaGraphLaunch(plain.get(), nullptr), "cudaGraphLaunch"); };
  wait_for_gpu();
  graph.replay().sync();
  peer();
  comparison.check(relative_error(x, expected), 0);
  comparison.race({"a plain CUDA graph", {}, [&] { graph.replay().async(); }, peer, time_on_gpu});
}

void compare_builds(Comparison& comparison) {
  constexpr int nodes = 4;
  const PeerKernel add("add_f32");
  const auto step = full<float>(gpu(), {count}, 1);
  auto x = zeros<float>(gpu(), {count});
  const auto build_and_replay = [&] {
    auto y = temporary<float>(gpu(), {count});
    capture(chain(nodes, x, y, step)).replay().sync();
  };
  for (int i = 0; i < 500; ++i) build_and_replay();
  wait_for_gpu();
  const MemoryInUse before = memory_in_use();
  for (int i = 0; i < 10'000; ++i) build_and_replay();
  wait_for_gpu();
  const MemoryInUse after = memory_in_use();
  const std::string growth = fmt::format("10,000 graph builds left {} bytes on the host and {} on the device",
                                         after.host - before.host, after.device - before.device);
  fmt::print("{}\n", growth);
  // The device's memory is counted in pages of 2 MiB.
  if (after.host - before.host > 1 << 18 || after.device - before.device > 2 << 20) throw std::runtime_error(growth);
  comparison.check(relative_error(x, full<float>(gpu(), {count}, 10'500 * nodes)), 0);

  const auto y = x.clone();
  wait_for_gpu();
  const auto peer = [&, from = address(x), to = address(y), by = address(step)] {
    check_cuda(cudaGraphLaunch(peer_chain(add, nodes, from, to, by).get(), nullptr), "cudaGraphLaunch");
    check_cuda(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
  };
  comparison.race({"stream capture", {}, build_and_replay, peer, time_on_host});
}

const bool registered =
    add({.name = "cuda/graph/replay_1000", .goal = 1 / 0.85, .needs = gpu, .body = compare_replay}) &&
    add({.name = "cuda/graph/build", .needs = gpu, .body = compare_builds});

}  // namespace
}  // namespace safetile::bench
