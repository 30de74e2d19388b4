// when_all, copies and futures: what runs side by side, and who waits.
#include <atomic>
#include <coroutine>
#include <span>
#include <thread>

#include "runtime/queue.hpp"
#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("when_all joins the results of its branches, however they nest") {
  const Device device = Device::best();
  const auto give = [&](int value) { return launch(set, partition(zeros<int>(device, {4})), value); };
  auto x = zeros<int>(device, {8});
  auto z = zeros<int>(device, {4});
  const auto evens = x.slice(0, 0, 8, 2);
  const auto odds = x.slice(0, 1, 8, 2);
  const auto [a, b, c] = when_all(give(1).then(fill(evens, 5)), when_all(fill(odds, 6), give(2)))
                             .then(launch(add, partition(z), evens, odds))
                             .then(give(3))
                             .sync();
  CHECK(a.to_host() == Ints(4, 1));
  CHECK(b.to_host() == Ints(4, 2));
  CHECK(c.to_host() == Ints(4, 3));
  CHECK(z.to_host() == Ints(4, 11));

  std::vector<Op<>> branches;
  auto wide = zeros<int>(device, {20});
  for (int i = 0; i < 20; ++i) branches.push_back(fill(wide.slice(0, i, i + 1), i));
  when_all(std::move(branches)).then(when_all()).sync();
  CHECK(wide.to_host() == counting(20));
}

TEST_CASE("conflicting branches are refused before anything is queued") {
  const Device device = Device::best();
  auto x = full<int>(device, {4}, 1);
  auto z = zeros<int>(device, {4});
  CHECK_REFUSED(fill(z, 2).then(when_all(copy(z, x), launch(increment, partition(x)))).sync(), OwnershipError,
                "when_all at", "overlap_test.cpp:", "branch 0 reads in a copy",
                "branch 1 writes in a launch of kernel 'increment'");
  CHECK_REFUSED(when_all(fill(z.slice(0, 0, 3), 1), fill(x, 2).then(fill(z.slice(0, 2, 4), 1))).sync(), OwnershipError,
                "branch 0 writes", "branch 1 writes", "order the two with then");
  CHECK(z.to_host() == Ints(4, 0));
  CHECK(x.to_host() == Ints(4, 1));
}

TEST_CASE("branches and pinned transfers do not wait for the kernels of the device's own stream") {
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  auto y = zeros<int>(gate.device(), {4});
  auto buffer = pinned<int>(gate.device(), {4});
  gate.hold();
  auto both = when_all(fill(x, 1), fill(y, 2)).async();
  copy(buffer, y).sync();
  buffer.write([](std::span<int> elements) { elements[0] = 7; });
  copy(y, buffer).sync();
  CHECK(y.to_host() == Ints{7, 2, 2, 2});
  CHECK_FALSE(both.is_ready());

  auto download = copy(buffer, x).async();
  CHECK_FALSE(download.is_ready());
  gate.open();
  buffer.read([](std::span<const int> elements) { CHECK(Ints(elements.begin(), elements.end()) == Ints(4, 1)); });
}

TEST_CASE("a copy moves the elements of any view, on one device or between two") {
  const Device device = Device::best();
  const Device other = detail::make_host_device("other", nullptr);
  const auto x = from_host(device, counting(6), {2, 3});
  auto z = zeros<int>(device, {3, 4});
  auto far = zeros<int>(other, {3, 2});
  copy(z.slice(1, 0, 4, 2), x.transpose())
      .then(copy(far.transpose(), x))
      .then(copy(z.slice(1, 1, 4, 2), far.slice(0, 2, 3).broadcast_to({3, 2})))
      .then(copy(z.slice(0, 0, 0), z.slice(0, 1, 1)))
      .sync();
  CHECK(far.to_host() == Ints{0, 3, 1, 4, 2, 5});
  CHECK(z.to_host() == Ints{0, 2, 3, 5, 1, 2, 4, 5, 2, 2, 5, 5});
  CHECK_REFUSED(copy(z, x).sync(), ShapeError, "copy at", "[3, 4]", "[2, 3]");
  CHECK_REFUSED(copy(z.slice(0, 0, 2), z.slice(0, 1, 3)).sync(), OwnershipError, "the target overlaps the source");
  CHECK_REFUSED(copy(z.slice(0, 0, 1).broadcast_to({3, 4}), z.clone()).sync(), OwnershipError, "overlaps itself");
}

TEST_CASE("copies between devices are queued at once, in both directions, and keep their order") {
  Gate gate;
  auto near = zeros<int>(gate.device(), {4});
  auto far = zeros<int>(Device::best(), {4});
  // Loading a kernel may wait for the whole GPU.
  launch(set, partition(far), 0).then(launch(increment, partition(far))).sync();
  gate.hold();
  launch(set, partition(near), 10).async();
  for (int trip = 0; trip < 20; ++trip) {
    auto back = copy(far, near).then(launch(increment, partition(far))).then(copy(near, far)).async();
    CHECK_FALSE(back.is_ready());
  }
  launch(set, partition(far), -1).async();
  gate.open();
  CHECK(near.to_host() == Ints(4, 30));
  CHECK(far.to_host() == Ints(4, -1));
}

TEST_CASE("a failure that happens after a copy to another device was queued reaches it") {
  Gate gate;
  auto bad = zeros<int>(gate.device(), {4});
  auto far = zeros<int>(Device::best(), {4});
  const auto x = bad.clone();
  gate.hold();
  launch(pick, partition(bad), x, 4).async();
  auto dependant = copy(far, bad).then(launch(increment, partition(far))).async();
  gate.open();
  CHECK_REFUSED(dependant.get(), KernelError, "kernel 'pick'");
  CHECK_REFUSED(far.to_host(), KernelError, "poisoned", "kernel 'pick'");
}

TEST_CASE("a copy carries poison to another device, and cures what it overwrites") {
  const auto x = from_host(Device::best(), counting(4));
  auto bad = x.clone();
  auto far = zeros<int>(detail::make_host_device("other", nullptr), {4});
  launch(pick, partition(bad), x, 4).async();
  auto crossing = copy(far, bad).async();
  CHECK_REFUSED(crossing.get(), KernelError, "kernel 'pick'");
  CHECK_THROWS_AS(far.to_host(), KernelError);
  copy(bad, x).then(copy(far, bad)).sync();
  CHECK(far.to_host() == counting(4));
}

TEST_CASE("a tensor of many pieces goes to the device and back") {
  const Ints values = counting(2'500'001);
  const auto x = from_host(Device::best(), values);
  const bool is_whole = x.to_host() == values;
  CHECK(is_whole);
  CHECK(x.slice(0, 3, x.size()).to_host().back() == values.back());
}

TEST_CASE("tensors that were given come back from a step that fails, and from a then that is refused") {
  const Device device = Device::best();
  const auto x = zeros<int>(device, {4});
  const auto give = [&] { return launch(set, partition(x.clone()), 5); };
  const auto reclaimed = [](const auto& run) {
    try {
      run();
    } catch (const Error& error) {
      return error.reclaim<int, 1>().to_host();
    }
    return Ints();
  };
  CHECK(reclaimed([&] { give().then(launch(pick, partition(x.clone()), x, 4)).sync(); }) == Ints(4, 5));
  std::vector<Op<>> spent;
  spent.push_back(sequence({}));
  std::move(spent[0]).sync();
  CHECK(reclaimed([&] { give().then(std::move(spent[0])).sync(); }) == Ints(4, 0));
}

TEST_CASE("a thread that runs far ahead of its stream is held back, and other threads are not") {
  constexpr int limit = detail::Queue::most_in_flight;
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  const Stream stream(gate.device());
  gate.hold(stream);
  std::atomic<int> queued = 0;
  std::thread submitter([&] {
    for (; queued < 2 * limit; ++queued) fill(x, queued).on(stream).async();
  });
  while (queued < limit - 8) std::this_thread::yield();
  for (int i = 0; i < 50; ++i) CHECK(full<int>(gate.device(), {4}, i).to_host() == Ints(4, i));
  CHECK(queued <= limit);
  gate.open();
  submitter.join();
  CHECK(x.to_host() == Ints(4, 2 * limit - 1));
}

/// A coroutine that starts at once, and gives its value or its exception to a std::future.
struct Coroutine {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language chose it.
    Coroutine get_return_object() {
      return {result.get_future(), std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(Ints values) { result.set_value(std::move(values)); }
    void unhandled_exception() { result.set_exception(std::current_exception()); }

    std::promise<Ints> result;
  };

  std::future<Ints> result;
  std::coroutine_handle<> handle;
};

Coroutine pick_and_increment(View<const int, 1> x, int index) {
  auto picked = launch(pick, partition(zeros<int>(x.device(), {4})), x, index).async();
  auto z = co_await picked;
  launch(increment, partition(z)).sync();
  auto incremented = launch(increment, partition(z)).async();
  co_await std::move(incremented);
  co_return z.to_host();
}

TEST_CASE("co_await gives the result or throws the failure, and the coroutine may then wait") {
  const auto x = from_host(Device::best(), counting(4));
  CHECK(pick_and_increment(x, 3).result.get() == Ints(4, 5));
  CHECK_REFUSED(pick_and_increment(x, 4).result.get(), KernelError, "kernel 'pick'");
}

TEST_CASE("co_await blocks no caller, and a coroutine that is destroyed meanwhile is not resumed") {
  Gate gate;
  const auto x = from_host(gate.device(), counting(4));
  gate.hold();
  Coroutine first = pick_and_increment(x, 1);
  const Coroutine abandoned = pick_and_increment(x, 2);
  Coroutine last = pick_and_increment(x, 3);
  abandoned.handle.destroy();
  gate.open();
  CHECK(first.result.get() == Ints(4, 3));
  CHECK(last.result.get() == Ints(4, 5));
}

}  // namespace
}  // namespace safetile::testing
