#include <stdexcept>
#include <utility>
#include <vector>

#include "ir/interpreter.hpp"
#include "ir/passes/optimize.hpp"
#include "tests/language/refusal.hpp"

namespace safetile::testing {
namespace {

using Output = Mut<int, 1>;

// What a kernel with one Output stores.
template <class Body>
int result_of(Body body) {
  namespace ir = detail::ir;
  const ir::Function traced = trace(body);
  ir::Specialization facts = ir::assume_dense(traced.parameters, {});
  facts.arguments[0].whole_vectors = false;
  int result = -1;
  const ir::Argument output{.data = reinterpret_cast<std::byte*>(&result), .extents = {1}, .strides = {1}};
  REQUIRE_FALSE(ir::interpret(ir::optimize(traced, facts), {.arguments = {&output, 1}}));
  return result;
}

TEST_CASE("a native int that advances in a loop is refused, with the loop's line and the use's") {
  const std::string loop = place_below(4);
  const std::string use = place_below(4);
  const std::string message = refusal([](Mut<float, dyn> z, Ref<float, dyn> x) {
    int offset = 0;
    for (auto k : range(4)) {
      store_tile(z, {k}, load_at<8>(x, {offset}));
      offset += 8;
    }
  });
  CHECK_THAT(message, ContainsSubstring("kernel 'test' at " + loop + ": this loop's body did something else"));
  CHECK_THAT(message, ContainsSubstring("(near " + use + ")"));
  CHECK_THAT(message, ContainsSubstring("make that an st::Index or another tile"));
}

TEST_CASE("a native flag that changes in a while_ loop is refused") {
  const std::string message = refusal([](Output z) {
    bool first = true;
    Scalar<int> i = 0;
    while_([&] { return i < 9; }, [&] { i += std::exchange(first, false) ? 1 : 2; });
    z.store(i);
  });
  CHECK_THAT(message, ContainsSubstring("a plain C++ variable changes in it"));
}

TEST_CASE("an Index that advances in a loop is carried by it") {
  CHECK(result_of([](Output z) {
    Index offset = 0;
    for (auto k : range(5)) offset += k;
    z.store(cast<int>(offset));
  }) == 10);
}

TEST_CASE("a native break out of a loop is refused, with the loop's line") {
  const std::string loop = place_below(2);
  const std::string message = refusal([](Output z) {
    for (auto k : range(4)) {
      z.store(cast<int>(k));
      break;
    }
    z.store(0);
  });
  CHECK_THAT(message, ContainsSubstring(loop + ": a native break or return left this loop"));
  CHECK_THAT(message, ContainsSubstring("use st::while_, or st::if_"));
}

TEST_CASE("a native return out of a loop is refused, though nothing follows it") {
  const std::string loop = place_below(2);
  const std::string message = refusal([](Output z) {
    for (auto k : range(4)) {
      z.store(cast<int>(k));
      return;
    }
  });
  CHECK_THAT(message, ContainsSubstring(loop + ": a native break or return left this loop"));
}

TEST_CASE("a kernel that swallows an exception from inside a loop or branch is refused") {
  const auto fail = [] { throw std::runtime_error("mine"); };
  using Fail = decltype(fail);
  const auto refused = ContainsSubstring("an exception left this loop or branch, and the kernel went on");
  CHECK_THAT(refusal([](Output z) {
    try {
      for ([[maybe_unused]] auto k : range(4)) Fail{}();
    } catch (const std::runtime_error&) {
      z.store(0);
    }
  }),
             refused);
  CHECK_THAT(refusal([](Output z) {
    try {
      if_(z.index(0) == 0, Fail{});
    } catch (const std::runtime_error&) {
      z.store(0);
    }
  }),
             refused);
  CHECK_THAT(refusal([](Output z) {
    try {
      while_([&] { return Fail{}(), z.index(0) == 0; }, [] {});
    } catch (const std::runtime_error&) {
      z.store(0);
    }
  }),
             refused);
}

TEST_CASE("a step of 0 is refused") {
  CHECK_THAT(refusal([](Output z) {
    for (auto k : range(0, 4, 0)) z.store(cast<int>(k));
  }),
             ContainsSubstring("the step of st::range must not be 0"));
}

TEST_CASE("a range counts down with a negative step, and an empty one leaves its variables alone") {
  CHECK(result_of([](Output z) {
    Index digits = 0;
    for (auto k : range(7, 0, -3)) digits = digits * 10 + k;
    for (auto k : range(-2)) digits = k;
    z.store(cast<int>(digits));
  }) == 741);
}

TEST_CASE("variables that are swapped in a loop stay two variables") {
  CHECK(result_of([](Output z) {
    Scalar<int> a = 1;
    Scalar<int> b = 2;
    for ([[maybe_unused]] auto k : range(3)) std::swap(a, b);
    z.store(a * 10 + b);
  }) == 21);
}

TEST_CASE("variables that start equal stay two variables") {
  CHECK(result_of([](Output z) {
    const Scalar<int> start = 1;
    Scalar<int> a = start;
    Scalar<int> b = a;
    for ([[maybe_unused]] auto k : range(5)) a = std::exchange(b, a + b);
    z.store(start * 10000 + a * 100 + b);
  }) == 10813);
}

TEST_CASE("tiles in a container are carried through nested loops and branches") {
  CHECK(result_of([](Output z) {
    std::vector<Scalar<int>> counts(2);
    for (auto i : range(4)) {
      for (auto j : range(i)) if_(j % 2 == 0, [&] { counts[0] += 1; }, [&] { counts[1] += 1; });
    }
    z.store(counts[0] * 10 + counts[1]);
  }) == 42);
}

void nest(int depth, Scalar<int>& count) {
  if (depth == 0) {
    ++count;
  } else {
    if_(count == 0, [&] { nest(depth - 1, count); });
  }
}

template <int Depth>
void store_nested(Output& z) {
  Scalar<int> count = 0;
  nest(Depth, count);
  z.store(count);
}

TEST_CASE("loops and branches nest 12 deep, and no deeper") {
  CHECK(result_of([](Output z) { store_nested<12>(z); }) == 1);
  CHECK_THAT(refusal([](Output z) { store_nested<13>(z); }),
             ContainsSubstring("loops and branches are nested 13 deep, and the limit is 12"));
}

}  // namespace
}  // namespace safetile::testing
