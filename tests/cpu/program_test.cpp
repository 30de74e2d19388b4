// Whole kernels: edges, fusion, program order, control flow and threads.
#include <safetile/errors.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <future>

#include "ir/passes/optimize.hpp"
#include "tests/cpu/compare.hpp"
#include "tests/support/trace.hpp"

namespace safetile::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using enum DType;

template <class Body>
cpu::ObjectCode compile_dense(Body body) {
  const ir::Function function = trace(body);
  const ir::Specialization dense = ir::assume_dense(function.parameters, {});
  return cpu::generate(ir::optimize(function, dense), dense);
}

std::int64_t scratch_bytes(const cpu::ObjectCode& code) { return cpu::Executable(code.bytes).scratch_bytes(); }

// Runs a kernel of one writable and one readable matrix, with ragged edges.
template <class Body>
void check_on_matrices(Body body, const Comparison& how = {}) {
  check_matches_reference(trace(body), {Array(f32, {45, 47}), Array(f32, {45, 47}, Layout::strided)}, how);
}
using Square = Mut<float, 20, 20>;

const auto axpy = [](Mut<float, 1024> y, Ref<float, dyn> x, Scalar<float> a) {
  y.store(a * x.load_like(y) + y.load());
};

TEST_CASE("an element-wise chain is one vector loop with no temporaries") {
  const cpu::ObjectCode kernel = compile_dense(axpy);
  CHECK(scratch_bytes(kernel) == 0);
  CHECK_THAT(kernel.source, ContainsSubstring("fadd <" + std::to_string(cpu::Machine::host().vector_bytes() / 4)));
  CHECK(scratch_bytes(compile_dense([](Mut<float, 1> z, Ref<float, dyn> x) {
    z.store(reduce_sum<0>(exp(load_tile<4096>(x, {z.index(0)}))));
  })) <= 64);
}

TEST_CASE("code does not grow with the tile, and a large tile is not on the stack") {
  const auto centre = []<int N>(std::integral_constant<int, N>) {
    return [](Mut<double, 2, N> z) { z.store(z.load() / 2 - reduce_sum<1>(z.load() / 2)); };
  };
  const auto large = centre(std::integral_constant<int, 65536>{});
  CHECK(compile_dense(large).bytes.size() <
        1.2 * compile_dense(centre(std::integral_constant<int, 1024>{})).bytes.size());
  check_matches_reference(trace(large), {Array(f64, {2, 65000})});
}

TEST_CASE("a chain of thousands of operations compiles") {
  const auto unrolled = [](Mut<std::int32_t, 16> z) {
    const auto x = z.load();
    auto mixed = x;
    for (int round = 0; round < 4100; ++round) mixed = mixed * x + x;
    z.store(mixed);
  };
  check_matches_reference(trace(unrolled), {Array(i32, {20})});
}

TEST_CASE("ragged edges are padded and never written, in every layout") {
  const Layout output = GENERATE(Layout::dense, Layout::transposed, Layout::strided);
  const Layout input = GENERATE(Layout::dense, Layout::transposed);
  const auto shifted = [](Mut<std::int16_t, 3, 20> z, Ref<std::int16_t, dyn, dyn> x) {
    const auto near = load_at<3, 20>(x, {z.index(0) * 3 - 1, z.index(1) * 20 - 2}, pad(7));
    store_at(z, {0, 1}, near + z.load(), mask(near != 2));
  };
  check_matches_reference(trace(shifted), {Array(i16, {10, 65}, output), Array(i16, {8, 61}, input)},
                          {.machines = all_machines()});
}

TEST_CASE("a tile at an extreme offset touches nothing") {
  check_on_matrices([](Square z, Ref<float, dyn, dyn> x) {
    const Index far = z.index(0) + (std::numeric_limits<std::int64_t>::max() - 10);
    z.store(load_at<20, 20>(x, {0, far}, pad(1)) + load_at<20, 20>(x, {far + 11, far + 11}, pad(2)));
  });
}

TEST_CASE("an empty grid runs nothing") {
  check_matches_reference(trace(axpy), {Array(f32, {0}), Array(f32, {0}), Array(f32, {})});
}

TEST_CASE("a fused load does not see a later store") {
  check_on_matrices([](Square z, Ref<float, dyn, dyn> x) {
    const auto before = z.load();
    z.store(x.load_like(z));
    z.store(z.load() * 2 + before);
  });
  check_on_matrices([](Square z, Ref<float, dyn, dyn>) { z.store(transpose(z.load())); });
  check_on_matrices([](Square z, Ref<float, dyn, dyn>) { store_at(z, {1, 1}, z.load()); });
  check_on_matrices([](Square z, Ref<float, dyn, dyn>) { z.store(z.load() + load_at<1, 20>(z, {0, 0})); });
  check_on_matrices([](Square z, Ref<float, dyn, dyn>) {
    const auto before = z.load();
    for (auto k : range(3)) z.store(before + cast<float>(k));
  });
}

TEST_CASE("carried tiles all take their next values at once") {
  check_on_matrices([](Square z, Ref<float, dyn, dyn> x) {
    auto a = x.load_like(z);
    auto b = z.load();
    auto c = a * b;
    for ([[maybe_unused]] auto k : range(z.index(0) * 2)) {
      std::swap(a, b);
      a = a + c;
      c = transpose(c) - 1;
    }
    z.store(a + 2 * b + 3 * c);
  });
  check_on_matrices([](Square z, Ref<float, dyn, dyn> x) {
    auto sum = z.load();
    auto lagging = sum;
    for ([[maybe_unused]] auto k : range(2)) {
      lagging = lagging + sum;
      sum = mma(sum, x.load_like(z), sum);
    }
    z.store(sum - lagging);
  });
}

TEST_CASE("branches and while loops carry tiles and scalars") {
  check_on_matrices([](Square z, Ref<float, dyn, dyn> x) {
    auto tile = x.load_like(z);
    Index n = z.index(0) * 3 + z.index(1) + 1;
    while_([&] { return n != 1; }, [&] {
      if_(n % 2 == 0, [&] { n = n / 2, tile = transpose(tile); }, [&] { n = 3 * n + 1, tile += x.at(0, n % 7); });
    });
    z.store(tile);
  });
}

TEST_CASE("softmax and a product with a computed operand agree with the reference") {
  check_on_matrices([](Square z, Ref<float, dyn, dyn> x) {
    const auto scores = mma(x.load_like(z), transpose(z.load()), 0) / 16;
    const auto weights = exp(scores - reduce_max<1>(scores));
    z.store(mma(weights / reduce_sum<1>(weights), abs(x.load_like(z)), 1));
  }, {.machines = all_machines(), .tolerance = 1e-5});
}

TEST_CASE("a product in a loop sums in place") {
  const auto gemm = [](Mut<float, 32, 64> c, Ref<float, dyn, dyn> a, Ref<float, dyn, dyn> b) {
    Tile<float, 32, 64> sum = 0;
    for (auto k : range(ceil_div(a.extent(1), 16))) {
      sum = mma(load_tile<32, 16>(a, {c.index(0), k}), load_tile<16, 64>(b, {k, c.index(1)}), sum);
    }
    c.store(sum);
  };
  check_matches_reference(trace(gemm), {Array(f32, {70, 130}), Array(f32, {70, 33}), Array(f32, {33, 130})});
  CHECK(scratch_bytes(compile_dense(gemm)) == 4 * (32 * 64 + 32 * 16 + 16 * 64));
}

TEST_CASE("rows gathered by index are read as vectors, and a bad index is reported") {
  const auto embed = [](Mut<float, 4, 20> z, Ref<float, dyn, dyn> table, Ref<std::int32_t, dyn> rows) {
    const auto row = cast<std::int64_t>(reshape<4, 1>(load_tile<4>(rows, {z.index(0)})));
    z.store(gather<4, 20>(table, {row + 4, iota<20>() + z.index(1) * 20}));
  };
  CHECK_THAT(compile_dense(embed).source, !ContainsSubstring("masked.gather"));
  for (const std::int64_t table_rows : {9, 7}) {
    check_matches_reference(trace(embed), {Array(f32, {30, 40}), Array(f32, {table_rows, 40}), Array(i32, {30})});
  }
  const auto shuffle = [](Mut<std::uint8_t, 37> z, Ref<std::uint8_t, dyn> x) {
    scatter(z, {iota<37>() * 5 % 37}, gather(x, {iota<37>() * 3}) + gather(z, {36 - iota<37>()}), all);
  };
  check_matches_reference(trace(shuffle), {Array(u8, {100}), Array(u8, {111})}, {.machines = all_machines()});
}

TEST_CASE("the fault of the first program that has one is reported, whichever thread runs it") {
  const auto failing = [](Ref<float, dyn> x) {
    for (auto k : range(x.extent(0))) check(program_id(0) + k < 600, "late");
    check(program_id(0) != 499, "early");
  };
  check_matches_reference(trace(failing), {Array(f32, {2})}, {.grid = {1000, 1, 1, 1, 1, 1}});
}

TEST_CASE("host threads compile and run at once, and no atomic update is lost") {
  const ir::Function count = trace([](Atomic<float, dyn> counts) {
    for (auto k : range(2)) atomic_add(counts, {iota<64>() % 2 + k}, 1.0F, all);
  });
  const Launch launch(count, {Array::of(f32, {0, 0, 0})}, {10, 5, 4, 1, 1, 1});
  const ir::Function optimized = ir::optimize(count, launch.specialization);
  const auto compile = [&] { return cpu::Executable(cpu::generate(optimized, launch.specialization).bytes); };
  const cpu::Executable shared = compile();
  std::vector<std::future<void>> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.push_back(std::async(std::launch::async, [&] {
      shared.run(launch.invocation());
      compile().run(launch.invocation());
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
  CHECK(decode_float(f32, launch.arrays[0].at(1)) == 8 * 200 * 64);
}

TEST_CASE("bytes that are not an object file are refused") {
  CHECK_THROWS_AS(cpu::Executable(std::vector<std::byte>(100)), CompileError);
}

}  // namespace
}  // namespace safetile::testing
