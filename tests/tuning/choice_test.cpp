#include <array>
#include <functional>
#include <list>
#include <optional>
#include <thread>
#include <variant>

#include "tests/support/captured_stderr.hpp"
#include "tests/tuning/bench.hpp"

namespace safetile::testing {
namespace {

TEST_CASE_METHOD(Bench, "the fastest config is chosen once, in silence") {
  CHECK(stderr_of([&] { CHECK(pick_from({5, 3, 4}) == 3); }).empty());
  int made = 0;
  const auto make = [&](int cost) {
    ++made;
    return launch(spend, partition(z), cost);
  };
  CHECK(launches_of([&] { tune("spend", {5, 3, 4}, make).sync(); }) == 1);
  CHECK(made == 2);
}

TEST_CASE_METHOD(Bench, "one disturbed run does not decide") {
  disturbed_cost = 7;
  CHECK(pick_from({8, 7, 9}) == 7);
  disturbed_cost = 0;
}

TEST_CASE_METHOD(Bench, "a result holds for one key, model, class of shapes and list") {
  z = zeros<int>(device(), {12});
  CHECK(runs_trials({5, 3}));
  CHECK(runs_trials({5, 3}, "other"));
  CHECK(pick_from({3, 5}) == 3);
  CHECK(pick_from({5, 6}) == 5);
  CHECK(pick_from({5, 3, 2}) == 2);
  z = zeros<int>(make_device("bench"), {16});
  CHECK_FALSE(runs_trials({5, 3}));
  z = zeros<int>(make_device("another model"), {16});
  CHECK(runs_trials({5, 3}));
  z = zeros<int>(device(), {32});
  CHECK(runs_trials({5, 3}));
  const auto strided = [&](int cost) { return launch(spend, partition(z.slice(0, 0, 32, 2)), cost); };
  CHECK(launches_of([&] { tune("spend", {5, 3}, strided).sync(); }) > 1);
  CHECK(launches_of([&] { tune("spend", {100, z.size()}, {5, 3}, strided).sync(); }) > 1);
  CHECK(launches_of([&] { tune("spend", std::array{128, 32}, Ints{5, 3}, strided).sync(); }) == 1);
}

struct Padded {
  char letter;
  int cost;
  std::string name;
  Options options;
  std::optional<int> limit;
};
struct WithArray {
  int cost;
  int tile[2];
};
struct Derived : WithArray {
  int more;
};
class Closed {
 public:
  explicit Closed(int cost) : cost_(cost) {}
  int cost() const { return cost_; }
  friend std::string to_string(const Closed& config) { return std::to_string(config.cost_); }

 private:
  int cost_;
};

TEST_CASE_METHOD(Bench, "configs may be values of any kind, and an edit to one is noticed") {
  const auto choose = [&](const auto& configs, const auto& cost_of) {
    tune("spend", configs, [&](const auto& config) { return launch(spend, partition(z), cost_of(config)); }).sync();
    return z.to_host().front();
  };
  const auto field = [](const auto& config) { return config.cost; };
  for (const int first : {2, 4}) {
    const int best = std::min(first, 3);
    CHECK(choose(std::list<Padded>{{'a', first, "x", {}, {}}, {'b', 3, "y", {}, 1}}, field) == best);
    CHECK(choose(std::vector{Closed(first), Closed(3)}, std::mem_fn(&Closed::cost)) == best);
    CHECK(choose(std::vector{std::pair(first, "x"), std::pair(3, "y")}, [](auto pair) { return pair.first; }) == best);
    CHECK(choose(std::vector<std::variant<int, float>>{first, 3}, [](auto either) { return std::get<int>(either); }) ==
          best);
    tune("spend", {{.warps = first}, {.warps = 3}}, [&](auto options) {
      return launch(spend, partition(z), options.warps);
    }).sync();
    CHECK(z.to_host().front() == best);
    CHECK(choose(std::vector<Derived>{{{first, {}}, 0}, {{3, {}}, 0}}, field) == best);
  }
  CHECK(choose(std::vector{false, true}, [](bool is_fast) { return is_fast ? 2 : 3; }) == 2);
  tune("spend", {{4, {1, 1}}, {3, {1, 1}}}, [&](const WithArray& config) {
    return launch(spend, partition(z), config.cost);
  }).sync();
  CHECK(z.to_host().front() == 3);
}

template <int Size>
const Kernel spend_tiled{"spend", [](Mut<int, Size> z, Scalar<int> cost) { z.store(cost * 100 + Size); }};

TEST_CASE_METHOD(Bench, "a tuple of types picks among template instances") {
  const std::tuple<std::integral_constant<int, 4>, std::integral_constant<int, 2>, std::integral_constant<int, 8>>
      sizes;
  tune("tiles", sizes, [&](auto size) { return launch(spend_tiled<size()>, partition(z), size()); }).sync();
  CHECK(z.to_host() == Ints(4, 202));
}

TEST_CASE_METHOD(Bench, "a config that fails in any way is skipped, and if all do the error says why for each") {
  const auto make = [&](int cost) {
    if (cost == 1) throw ShapeError("too small to make");
    const auto x = z.slice(0, 0, 4).clone();
    return launch(spend, partition(z), cost)
        .with({.warps = cost == 2 ? 3 : 0, .stages = cost == 3 ? 13 : 0})
        .then(launch(pick, partition(zeros<int>(device(), {4})), x, cost == 4 ? 9 : 0));
  };
  CHECK(stderr_of([&] { tune("spend", {1, 2, 3, 4, 6, 5}, make).sync(); }).empty());
  CHECK(z.to_host().front() == 5);
  CHECK_REFUSED(tune("spend", {1, 2, 3}, make).sync(), CompileError, "tune 'spend'", "config 0 (1): too small to make",
                "config 1 (2):", "Options::warps is 3", "config 2 (3): 13 stages do not fit");
  CHECK_REFUSED(tune("spend", {1, 1}, make).sync(), ShapeError, "config 1 (1): too small");
  CHECK_REFUSED(tune("spend", {4, 4}, make).sync(), KernelError, "kernel 'pick'");
  CHECK_REFUSED(tune("spend", Ints{}, make).sync(), CompileError, "tune 'spend'", "empty");
}

TEST_CASE_METHOD(Bench, "where the best of a class is refused, the next fastest runs") {
  const Kernel exact{"spend", [](Mut<int, 4> z, Scalar<int> cost, Ref<int, dyn> x) {
    require(x.extent(0) % cost == 0, "whole tiles");
    z.store(cost);
  }};
  const auto run_on = [&](int extent) {
    const auto x = zeros<int>(device(), {extent});
    tune("exact", {6, 3, 4}, [&](int cost) { return launch(exact, partition(z), cost, x); }).sync();
  };
  run_on(12);
  CHECK(z.to_host().front() == 3);
  CHECK(launches_of([&] { run_on(16); }) == 1);
  CHECK(z.to_host().front() == 4);
}

TEST_CASE_METHOD(Bench, "threads that want one result run its trials once") {
  const std::int64_t alone = launches_of([&] { pick_from({5, 3}, "alone"); });
  const std::int64_t together = launches_of([&] {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) thread = std::jthread([&] { pick_from({5, 3}); });
  });
  CHECK(together == alone + 3);
}

TEST_CASE_METHOD(Bench, "a tuned operation composes, nests, and is captured or compiled ahead") {
  const auto make = [&](int cost) { return launch(spend, partition(z), cost); };
  CHECK(launches_of([&] { precompile(tune("graph", {5, 3}, make)); }) == 0);
  const Graph graph = capture(tune("graph", {5, 3}, make).then(launch(increment, partition(z))));
  CHECK(z.to_host() == Ints(4, 0));
  CHECK(launches_of([&] { graph.replay().sync(); }) == 2);
  CHECK(z.to_host() == Ints(4, 4));

  tune("outer", {20, 10}, [&](int base) { return tune("inner", {base + 2, base + 1}, make); })
      .on(Stream(device()))
      .sync();
  CHECK(z.to_host() == Ints(4, 11));
  auto other = z.clone();
  when_all(tune("branch", {5, 3}, make), launch(increment, partition(other))).sync();
  CHECK(z.to_host() == Ints(4, 3));
  CHECK_REFUSED(when_all(tune("clash", {5, 3}, make), make(1)).sync(), OwnershipError, "when_all");
}

}  // namespace
}  // namespace safetile::testing
