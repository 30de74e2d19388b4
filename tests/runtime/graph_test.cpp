#include <algorithm>
#include <bitset>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <thread>

#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

const Kernel accumulate{"accumulate", [](Mut<int, 4> z, Ref<int, dyn> x) { z.store(z.load() + x.load_like(z)); }};
const Kernel set_positive{"set_positive", [](Mut<int, 4> z, Scalar<int> value) {
  require(value > 0, "the value must be positive");
  z.store(value);
}};

/// Such as "0>1 1>2".
std::string edges_of(const Graph& graph) {
  std::istringstream lines(graph.graphviz());
  std::string edges;
  for (std::string line; std::getline(lines, line);) {
    if (line.find("->") == std::string::npos) continue;
    std::erase_if(line, [](char letter) { return letter != '>' && std::isdigit(letter) == 0; });
    edges += (edges.empty() ? "" : " ") + line;
  }
  return edges;
}

TEST_CASE("a capture runs nothing, and each replay runs it all without compiling") {
  auto x = zeros<int>(Device::best(), {10});
  auto y = x.clone();
  const Graph graph = capture(launch(increment, partition(x)).then(launch(add, partition(y), x, x)));
  CHECK(x.to_host() == Ints(10, 0));
  const Stats before = stats();
  graph.replay().then(graph.replay()).then(graph.replay()).sync();
  CHECK(y.to_host() == Ints(10, 6));
  CHECK(stats().compiles == before.compiles);
  CHECK(stats().launches == before.launches + 6);
}

TEST_CASE("the edges of a graph are its data dependences, with none that others imply") {
  auto x = zeros<int>(Device::best(), {8});
  auto y = x.clone();
  auto z = x.clone();
  const Graph graph = capture(launch(set, partition(x), 1)
                                  .then(launch(add, partition(y.slice(0, 0, 4)), x.slice(0, 0, 4), x.slice(0, 4, 8)))
                                  .then(launch(pick, partition(y.slice(0, 4, 8)), x, 0))
                                  .then(launch(add, partition(z), x, y))
                                  .then(fill(x, 7)));
  CHECK(edges_of(graph) == "0>1 0>2 1>3 2>3 3>4");
  CHECK_THAT(graph.graphviz(), ContainsAll({"digraph {", "n2 [label=\"pick\"", "n4 [label=\"fill\""}));
  graph.replay().sync();
  CHECK(z.to_host() == Ints{3, 3, 3, 3, 2, 2, 2, 2});
  CHECK(x.to_host() == Ints(8, 7));
}

TEST_CASE("random graphs have exactly the edges that are needed, and the results of running in order") {
  constexpr int length = 24;
  constexpr int count = 12;
  struct Access {
    std::bitset<length> read;
    std::bitset<length> written;
  };
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::vector<Access> accesses;
    // The steps share one temporary, and `result` shows what it held.
    const auto pipeline = [&](Tensor<int, 1>& result) {
      std::mt19937 random(seed);
      auto x = temporary<int>(result.device(), {length});
      std::vector<Op<>> steps;
      accesses.clear();
      while (std::ssize(accesses) < count) {
        const int size = 1 + static_cast<int>(random() % 8);
        const auto choose = [&](std::bitset<length>& elements) {
          const int stride = 1 + static_cast<int>(random() % 2);
          const int begin = static_cast<int>(random() % (length - (size - 1) * stride));
          for (int i = 0; i < size; ++i) elements.set(begin + i * stride);
          return x.slice(0, begin, begin + (size - 1) * stride + 1, stride);
        };
        Access access;
        const auto target = choose(access.written);
        const auto kind = accesses.empty() ? 0 : random() % 4;
        const auto source = kind < 2 ? target : choose(access.read);
        if ((access.read & access.written).any()) continue;
        steps.push_back(kind == 0   ? launch(increment, partition(target))
                        : kind == 1 ? fill(target, size)
                        : kind == 2 ? copy(target, source)
                                    : launch(accumulate, partition(target), source));
        accesses.push_back(access);
      }
      return sequence(std::move(steps)).then(copy(result, x));
    };
    auto expected = zeros<int>(Device::best(), {length});
    auto result = expected.clone();
    pipeline(expected).async();
    const Graph graph = capture(pipeline(result));
    graph.replay().then(graph.replay()).async();
    CHECK(result.to_host() == expected.to_host());

    accesses.insert(accesses.begin(), Access{.read = {}, .written = ~0U});
    accesses.push_back({.read = ~0U, .written = {}});
    std::vector<std::bitset<count + 2>> ancestors(accesses.size());
    std::string edges;
    for (std::size_t step = 0; step < accesses.size(); ++step) {
      const auto [read, written] = accesses[step];
      std::string into_step;
      for (std::size_t old = step; old-- > 0;) {
        const bool conflicts = ((accesses[old].written & (read | written)) | (accesses[old].read & written)).any();
        if (!conflicts || ancestors[step][old]) continue;
        (ancestors[step] |= ancestors[old]).set(old);
        into_step.insert(0, " " + std::to_string(old) + ">" + std::to_string(step));
      }
      edges += into_step;
    }
    CHECK(" " + edges_of(graph) == edges);
  }
}

TEST_CASE("a long chain of dependent kernels keeps its order") {
  auto x = zeros<int>(Device::best(), {12});
  auto y = x.clone();
  const auto ones = full<int>(x.device(), {12}, 1);
  std::vector<Op<>> steps;
  for (int i = 0; i < 100; ++i)
    steps.push_back(launch(add, partition(y), x, ones).then(launch(add, partition(x), y, ones)));
  const Graph graph = capture(sequence(std::move(steps)));
  for (int i = 0; i < 3; ++i) graph.replay().on(Stream(x.device())).async();
  CHECK(x.to_host() == Ints(12, 600));
}

TEST_CASE("a graph outlives its tensors and its kernels") {
  const Device device = Device::best();
  auto y = zeros<int>(device, {4});
  const Graph graph = [&] {
    const Kernel local = add;
    const auto x = full<int>(device, {4}, 1);
    return capture(launch(local, partition(y), x, x));
  }();
  const auto nines = full<int>(device, {4}, 9);
  graph.replay().sync();
  CHECK(y.to_host() == Ints(4, 2));
}

TEST_CASE("a graph may be dropped with a replay in flight") {
  Gate gate;
  auto y = zeros<int>(gate.device(), {4});
  gate.hold();
  {
    const auto x = full<int>(gate.device(), {4}, 1);
    const Param<int> value(5);
    capture(launch(set, partition(y), value).then(launch(accumulate, partition(y), x))).replay().async();
  }
  const auto nines = full<int>(gate.device(), {4}, 9);
  gate.open();
  CHECK(y.to_host() == Ints(4, 6));
}

TEST_CASE("destroying one of two graphs that share scratch leaves the other working") {
  const auto x = full<int>(Device::best(), {4}, 1);
  auto y = x.clone();
  std::vector<Graph> graphs;
  {
    auto scratch = temporary<int>(x.device(), {4});
    for (int i = 0; i < 2; ++i)
      graphs.push_back(capture(launch(add, partition(scratch), x, x).then(launch(accumulate, partition(y), scratch))));
  }
  graphs.back().replay().async();
  graphs.pop_back();
  const auto nines = full<int>(x.device(), {4}, 9);
  graphs.back().replay().sync();
  CHECK(y.to_host() == Ints(4, 5));
}

TEST_CASE("a temporary is zeros in every replay, and is filled only if that can be seen") {
  const auto x = full<int>(Device::best(), {8}, 1);
  auto y = x.clone();
  auto sum = temporary<int>(x.device(), {8});
  const Graph summing = capture(launch(accumulate, partition(sum), x).then(launch(add, partition(y), sum, sum)));
  summing.replay().then(summing.replay()).sync();
  CHECK(y.to_host() == Ints(8, 2));

  auto halves = temporary<int>(x.device(), {8});
  const Graph overwriting = capture(launch(set, partition(halves.slice(0, 0, 8, 2)), 1)
                                        .then(launch(set, partition(halves.slice(0, 1, 8, 2)), 2))
                                        .then(launch(add, partition(y), halves, x)));
  CHECK(edges_of(overwriting) == "0>2 1>2");

  auto part = temporary<int>(x.device(), {8});
  capture(launch(set, partition(part.slice(0, 0, 4)), 1)).replay().sync();
  CHECK(part.to_host() == Ints{1, 1, 1, 1, 0, 0, 0, 0});
}

TEST_CASE("an empty launch in a graph does nothing and keeps the order") {
  Gate gate;
  auto none = zeros<int>(gate.device(), {0});
  const Graph empty = capture(launch(increment, partition(none)).then(fill(none, 1)).then(copy(none, none.clone())));
  gate.hold();
  auto pending = empty.replay().async();
  CHECK_FALSE(pending.is_ready());
  gate.open();
  pending.get();

  auto x = zeros<int>(Device::best(), {4});
  const Graph graph = capture(launch(set, partition(x), 1)
                                  .then(launch(increment, partition(x.slice(0, 2, 2))))
                                  .then(launch(increment, partition(x))));
  graph.replay().sync();
  CHECK(x.to_host() == Ints(4, 2));
  capture(sequence({})).replay().sync();
}

TEST_CASE("a replay is ordered against other streams, by the elements that it uses") {
  Gate gate;
  auto x = zeros<int>(gate.device(), {8});
  auto y = zeros<int>(gate.device(), {4});
  const Graph graph = capture(launch(accumulate, partition(y), x.slice(0, 0, 4)));
  const Stream held(gate.device());
  gate.hold(held);
  fill(x.slice(0, 4, 8), 1).on(held).async();
  graph.replay().sync();
  fill(x, 2).on(held).async();
  auto pending = graph.replay().async();
  fill(x, 9).on(Stream(gate.device())).async();
  CHECK_FALSE(pending.is_ready());
  gate.open();
  CHECK(y.to_host() == Ints(4, 2));
}

TEST_CASE("a graph that uses many scattered pieces leaves what lies between them") {
  auto x = zeros<int>(Device::best(), {80});
  std::vector<Op<>> steps;
  for (int i = 0; i < 80; i += 2) steps.push_back(launch(set, partition(x.slice(0, i, i + 1)), 1));
  const Graph graph = capture(when_all(std::move(steps)));
  fill(x, 5).then(graph.replay().on(Stream(x.device()))).async();
  CHECK(x.slice(0, 0, 80, 2).to_host() == Ints(40, 1));
  CHECK(x.slice(0, 1, 80, 2).to_host() == Ints(40, 5));
}

TEST_CASE("several threads may replay one graph") {
  auto x = zeros<int>(Device::best(), {4});
  auto y = x.clone();
  const Param<int> step(1);
  const Graph graph = capture(launch(set_positive, partition(y), step).then(launch(accumulate, partition(x), y)));
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const Stream stream(x.device());
        for (int i = 0; i < 25; ++i) graph.replay().on(stream).async();
      });
    }
  }
  CHECK(x.to_host() == Ints(4, 100));
}

TEST_CASE("a replay composes, and may be captured") {
  auto x = zeros<int>(Device::best(), {4});
  auto y = x.clone();
  const Graph on_x = capture(launch(increment, partition(x)));
  const Graph on_y = capture(launch(increment, partition(y)));
  when_all(on_x.replay(), on_y.replay()).sync();
  CHECK_REFUSED(when_all(on_x.replay(), on_x.replay()).sync(), OwnershipError, "writes in a replay of a graph");
  const Graph outer = capture(when_all(on_x.replay(), on_y.replay()).then(launch(accumulate, partition(x), y)));
  CHECK(edges_of(outer) == "0>2 1>2");
  outer.replay().sync();
  CHECK(x.to_host() == Ints(4, 4));
}

TEST_CASE("transfers, copies and host stages are replayed among the kernels") {
  const Device device = Device::best();
  auto input = pinned<int>(device, {4});
  auto output = pinned<int>(device, {4});
  auto x = zeros<int>(device, {4});
  auto y = zeros<int>(device, {8});
  auto z = x.clone();
  const auto reverse = [](std::span<int> values) { std::ranges::reverse(values); };
  const Graph graph = capture(copy(x, input)
                                  .then(launch(increment, partition(x)))
                                  .then(on_host(reverse, partition(x)))
                                  .then(copy(y.slice(0, 0, 8, 2), x))
                                  .then(on_host(pick, partition(z), y, Param<std::int64_t>(2)))
                                  .then(copy(x, z))
                                  .then(copy(output, x)));
  CHECK(edges_of(graph) == "0>1 1>2 2>3 3>4 4>5 5>6");
  for (const int base : {10, 20}) {
    input.write([&](std::span<int> values) { std::iota(values.begin(), values.end(), base); });
    graph.replay().async();
    CHECK(output.to_host() == Ints(4, base + 3));
  }
}

TEST_CASE("a failure in a replay poisons what it writes, until a replay overwrites that") {
  const auto x = from_host(Device::best(), counting(4));
  auto y = x.clone();
  auto z = x.clone();
  Param<std::int64_t> index(4);
  const Graph graph =
      capture(fill(z, 0).then(launch(pick, partition(y), x, index)).then(launch(add, partition(z), y, y)));
  auto failing = graph.replay().async();
  index.set(3);
  auto passing = graph.replay().async();
  CHECK_REFUSED(failing.get(), KernelError, "kernel 'pick'", "outside argument 1");
  passing.get();
  CHECK(z.to_host() == Ints(4, 6));

  index.set(-1);
  CHECK_THROWS_AS(graph.replay().sync(), KernelError);
  CHECK_REFUSED(z.to_host(), KernelError, "kernel 'pick'");
  auto later = x.clone();
  CHECK_REFUSED(capture(copy(later, z)).replay().sync(), KernelError, "skipped", "kernel 'pick'");
  CHECK(x.to_host() == counting(4));
}

TEST_CASE("a Param is read when a launch or a replay is queued") {
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  auto sum = x.clone();
  Param<int> value(1);
  auto lazy = launch(set, partition(x), value);
  value.set(2);
  std::move(lazy).sync();
  CHECK(x.to_host() == Ints(4, 2));

  const Graph graph = capture(launch(set, partition(x), value).then(launch(accumulate, partition(sum), x)));
  gate.hold();
  for (const int number : {1, 10, 100}) {
    value.set(number);
    graph.replay().async();
  }
  value.set(-7);
  gate.open();
  CHECK(sum.to_host() == Ints(4, 111));
  CHECK(value.get() == -7);
}

TEST_CASE("each replay checks the requirements on its Params, before anything is queued") {
  auto x = zeros<int>(Device::best(), {4});
  auto count = x.clone();
  Param<int> value(1);
  const Graph graph = capture(launch(increment, partition(count)).then(launch(set_positive, partition(x), value)));
  graph.replay().sync();
  value.set(0);
  for (int i = 0; i < 2; ++i) CHECK_REFUSED(graph.replay().sync(), ShapeError, "set_positive", "must be positive");
  value.set(3);
  graph.replay().sync();
  CHECK(x.to_host() == Ints(4, 3));
  CHECK(count.to_host() == Ints(4, 2));
}

TEST_CASE("a capture makes the checks of a launch, and a replay those of its stream") {
  auto x = zeros<int>(Device::best(), {4});
  CHECK_REFUSED(capture(launch(accumulate, partition(x), x)), OwnershipError, "overlaps", "graph_test.cpp");
  std::optional graph = capture(launch(increment, partition(x)));
  const Gate other;
  CHECK_REFUSED(graph->replay().on(Stream(other.device())).sync(), DeviceError, "replay", "the stream is on gated");
  const Graph moved = std::move(*graph);
  CHECK_REFUSED(graph->replay(), OwnershipError, "this graph has been moved from");
}

}  // namespace
}  // namespace safetile::testing
