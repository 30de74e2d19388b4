#include <random>
#include <thread>

#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("a launch outlives its future, its inputs, its kernel and its stream") {
  Gate gate;
  auto z = zeros<int>(gate.device(), {4});
  {
    const Stream stream(gate.device());
    gate.hold(stream);
    const Kernel local = add;
    launch(local, partition(z), full<int>(gate.device(), {4}, 1), full<int>(gate.device(), {4}, 2)).on(stream).async();
  }
  std::vector<Tensor<int, 1>> reusers;
  for (int i = 0; i < 8; ++i) reusers.push_back(full<int>(gate.device(), {4}, 9));
  CHECK(reusers.back().to_host() == Ints(4, 9));
  gate.open();
  CHECK(z.to_host() == Ints(4, 3));
}

TEST_CASE("a free does not race a copy on another stream") {
  Gate gate;
  gate.hold();
  const auto copy = from_host(gate.device(), counting(4)).clone();
  const auto reuser = full<int>(gate.device(), {4}, 9);
  CHECK(reuser.to_host() == Ints(4, 9));
  gate.open();
  CHECK(copy.to_host() == counting(4));
}

TEST_CASE("conflicting work waits across streams, and other work does not") {
  Gate gate;
  const Stream held(gate.device());
  const auto on_new_stream = [&](Op<> op) { return std::move(op).on(Stream(gate.device())).async(); };
  auto x = full<int>(gate.device(), {4}, 1);
  auto z = zeros<int>(gate.device(), {8});
  auto other = zeros<int>(gate.device(), {4});
  const auto evens = z.slice(0, 0, 8, 2);
  gate.hold(held);
  launch(add, partition(evens), x, x).on(held).async();

  on_new_stream(launch(add, partition(z.slice(0, 1, 8, 2)), x, other)).get();
  CHECK(z.slice(0, 1, 8, 2).to_host() == Ints(4, 1));

  auto read_after_write = on_new_stream(launch(add, partition(other), evens, evens));
  auto write_after_read = on_new_stream(launch(set, partition(x), 7));
  auto write_after_write = on_new_stream(launch(increment, partition(z)));
  CHECK_FALSE(read_after_write.is_ready());
  CHECK_FALSE(write_after_read.is_ready());
  CHECK_FALSE(write_after_write.is_ready());
  gate.open();
  gate.device().sync();
  CHECK(write_after_write.is_ready());
  CHECK(other.to_host() == Ints(4, 4));
  CHECK(z.to_host() == Ints{3, 2, 3, 2, 3, 2, 3, 2});
}

TEST_CASE("order holds when a tensor has more pieces in flight than are tracked one by one") {
  Gate gate;
  const Stream held(gate.device());
  auto z = zeros<int>(gate.device(), {200});
  gate.hold(held);
  for (int i = 0; i < 200; ++i) launch(set, partition(z.slice(0, i, i + 1)), i).on(held).async();
  auto first = launch(increment, partition(z.slice(0, 0, 1))).async();
  CHECK_FALSE(first.is_ready());
  gate.open();
  CHECK(z.slice(0, 0, 3).to_host() == Ints{1, 1, 2});
}

TEST_CASE("an empty grid compiles and launches nothing, and keeps its place in the stream") {
  Gate gate;
  gate.hold();
  const Stats before = stats();
  auto nothing = launch(increment, partition(zeros<int>(gate.device(), {0}))).async();
  CHECK(stats().compiles == before.compiles);
  CHECK(stats().launches == before.launches);
  CHECK_FALSE(nothing.is_ready());
  gate.open();
  CHECK(nothing.get().size() == 0);
}

TEST_CASE("host threads that update one tensor on their own streams lose no update") {
  auto total = zeros<int>(Device::best(), {4});
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        const Stream stream(total.device());
        for (int turn = 0; turn < 100; ++turn) launch(increment, partition(total)).on(stream).async();
      });
    }
  }
  CHECK(total.to_host() == Ints(4, 400));
}

TEST_CASE("random launches on several streams give the results of running them in order") {
  constexpr int length = 32;
  const Device device = Device::best();
  const std::array streams{Stream(device), Stream(device), Stream(device)};
  std::mt19937 random(5);
  std::vector expected(3, counting(length));
  std::vector<Tensor<int, 1>> tensors;
  for (const Ints& values : expected) tensors.push_back(from_host(device, values));

  const Kernel mix{"mix", [](Mut<int, 4> z, Ref<int, dyn> x) { z.store((z.load() * 3 + x.load_like(z)) % 1001); }};
  for (int round = 0; round < 600; ++round) {
    const auto target = random() % 3;
    const auto source = (target + 1 + random() % 2) % 3;
    const auto to = random() % 4;
    const auto from = random() % 4;
    launch(mix, partition(tensors[target].slice(0, to, length, 4)), tensors[source].slice(0, from * 8, from * 8 + 8))
        .on(streams[random() % 3])
        .async();
    for (int i = 0; i < 8; ++i) {
      int& element = expected[target][to + 4 * i];
      element = (element * 3 + expected[source][from * 8 + i]) % 1001;
    }
    if (random() % 16 == 0) tensors[source] = tensors[source].clone();
  }
  for (int i = 0; i < 3; ++i) CHECK(tensors[i].to_host() == expected[i]);
}

}  // namespace
}  // namespace safetile::testing
