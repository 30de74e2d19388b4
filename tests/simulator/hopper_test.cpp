#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tests/simulator/assembler.hpp"
#include "tests/simulator/product.hpp"

namespace safetile::detail::gpu::test {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr int tile = 64;
constexpr int tile_bytes = tile * tile * 2;
constexpr int depth = 3 * tile;

/// A producer warp and a consumer warpgroup, with one stage between them. Each of two blocks multiplies its own A by
/// a B of which it multicasts half.
class Pipeline {
 public:
  explicit Pipeline(int span = 128, bool transposed = false) : span_(span), transposed_(transposed) {
    a.program.plan.cluster = 2;
    const int width = span / 2;
    describe(left_, 2 * tile, {width, tile});
    describe(right_, tile, {width, tile / 2});
    const Reg target = a.output(out);
    const Reg first = a.with(Opcode::eq, thread_, 0);
    a.emit({.code = Code::mbarrier_init, .inputs = {full_}, .guard = first, .count = 1});
    a.emit({.code = Code::mbarrier_init, .inputs = {empty_}, .guard = first, .count = 8});
    a.emit({.code = Code::cluster_barrier});
    a.branch(a.with(Opcode::lt, thread_, 128), [&] { consume(target); },
             [&] { a.branch(a.with(Opcode::eq, thread_, 128), [&] { produce(); }); });
    a.emit({.code = Code::cluster_barrier});
  }

  std::vector<float> expected() const {
    return product(left_, right_, 2 * tile, tile, depth, transposed_, transposed_);
  }
  /// For operands that are not transposed.
  std::vector<float> expected_of_last_turn() const {
    std::vector<bf16> left = left_;
    for (auto row = left.begin(); row != left.end(); row += depth) std::fill_n(row, depth - tile, bf16{});
    return product(left, right_, 2 * tile, tile, depth, false, false);
  }
  Instruction& first(Code code) {
    Instruction* found = nullptr;
    walk(a.program.body, [&](Instruction& instruction) {
      if (found == nullptr && instruction.code == code) found = &instruction;
    });
    return *found;
  }

  Assembler a{256, 2 * tile_bytes + 16};
  std::vector<float> out = std::vector<float>(2 * tile * tile);

 private:
  void describe(std::vector<bf16>& data, int extent, const std::vector<int>& box) {
    const int columns = transposed_ ? extent : depth;
    a.argument(ParameterKind::ref, data, transposed_ ? depth : extent, columns, columns);
    const int argument = static_cast<int>(a.arguments.size()) - 1;
    a.program.plan.tensor_maps.push_back({argument, DType::bf16, {1, 0}, box, span_ == 16 ? 0 : span_});
  }

  // A tile is a row of boxes, each one swizzle span wide.
  void produce() {
    a.repeat(a.constant(depth / tile), [&](Reg trip) {
      a.emit({.code = Code::mbarrier_wait, .inputs = {empty_, a.with(Opcode::bit_xor, parity(trip), 1)}});
      a.emit({.code = Code::mbarrier_expect, .inputs = {full_}, .count = 2 * tile_bytes});
      const Reg k = a.with(Opcode::mul, trip, tile);
      const Reg m = a.with(Opcode::mul, rank_, tile);
      const Reg zero = a.constant(0);
      for (int column = 0; column < tile; column += span_ / 2) {
        const int offset = column * 2 * tile;
        const Reg inner = a.with(Opcode::add, transposed_ ? m : k, column);
        a.emit({.code = Code::tensor_load, .inputs = {a.shared(offset), full_, inner, transposed_ ? k : m}});
        a.emit({.code = Code::tensor_load,
                .inputs = {a.at(a.shared(tile_bytes + offset), rank_, span_ * tile / 2), full_,
                           a.with(Opcode::add, transposed_ ? zero : k, column),
                           a.at(transposed_ ? k : zero, rank_, tile / 2)},
                .index = 1,
                .count = 2});
      }
    });
  }

  Reg descriptor(int offset, int k) {
    const Bits box = span_ * tile;
    const Bits eight_rows = 8 * span_;
    const bool swapped = transposed_ && span_ == 16;
    const Bits mode = span_ == 16 ? 0 : 8 - std::countr_zero<unsigned>(span_);
    const Bits fields = (swapped ? eight_rows : box) / 16 << 16 | (swapped ? box : eight_rows) / 16 << 32 | mode << 62;
    const int start = offset + (transposed_ ? k * span_ : 2 * k / span_ * span_ * tile + 2 * k % span_);
    const Reg address = a.cast(DType::u64, a.apply(Opcode::shr, a.shared(start), a.constant(4U)));
    return a.apply(Opcode::bit_or, address, a.constant(fields));
  }

  void consume(Reg target) {
    Regs sums;
    for (int index = 0; index < tile / 2; ++index) sums.push_back(a.variable(a.constant(0.0F)));
    const Reg lane = a.with(Opcode::rem, thread_, 32);
    a.repeat(a.constant(depth / tile), [&](Reg trip) {
      a.emit({.code = Code::mbarrier_wait, .inputs = {full_, parity(trip)}});
      a.emit({.code = Code::warpgroup_fence});
      for (int k = 0; k < tile; k += 16) {
        a.emit({.code = Code::warpgroup_mma,
                .inputs = {descriptor(0, k), descriptor(tile_bytes, k)},
                .outputs = sums,
                .matrix = {MatrixFamily::wgmma, 64, tile, 16, DType::bf16, transposed_, transposed_}});
      }
      a.emit({.code = Code::warpgroup_commit});
      a.emit({.code = Code::warpgroup_wait});
      a.emit({.code = Code::mbarrier_arrive, .inputs = {empty_, lane}, .guard = a.with(Opcode::lt, lane, 2)});
    });
    const Reg row = a.at(a.at(a.with(Opcode::div, lane, 4), a.with(Opcode::div, thread_, 32), 16), rank_, tile);
    const Reg address = a.at(a.at(target, row, 4 * tile), a.with(Opcode::rem, lane, 4), 8);
    for (int pair = 0; pair < tile / 4; ++pair) {
      a.emit({.code = Code::store_global,
              .inputs = {address, sums[2 * pair], sums[2 * pair + 1]},
              .offset = pair % 2 * 8 * 4 * tile + pair / 2 * 32});
    }
  }

  Reg parity(Reg trip) { return a.with(Opcode::bit_and, trip, 1); }

  int span_;
  bool transposed_;
  std::vector<bf16> left_ = small_integers<bf16>(2 * tile * depth, 1);
  std::vector<bf16> right_ = small_integers<bf16>(tile * depth, 2);
  Reg thread_ = a.thread();
  Reg rank_ = a.block();
  Reg full_ = a.shared(2 * tile_bytes);
  Reg empty_ = a.shared(2 * tile_bytes + 8);
};

TEST_CASE("the copy engine feeds wgmma, with every swizzle and either major axis") {
  const int span = GENERATE(16, 32, 64, 128);
  const bool transposed = GENERATE(false, true);
  const Pipeline pipeline(span, transposed);
  CHECK(pipeline.a.report(2).empty());
  CHECK((pipeline.out == pipeline.expected()));
}

TEST_CASE("a wgmma that overwrites forgets the sums before it") {
  Pipeline pipeline;
  pipeline.first(Code::warpgroup_mma).matrix.overwrites = true;
  CHECK(pipeline.a.report(2).empty());
  CHECK((pipeline.out == pipeline.expected_of_last_turn()));
}

TEST_CASE("a wgmma on 8-bit elements has a depth of 32, and cannot transpose") {
  Pipeline pipeline(128, true);
  MatrixInstruction& matrix = pipeline.first(Code::warpgroup_mma).matrix;
  matrix.operand = DType::f8e4m3;
  CHECK_THAT(pipeline.a.report(2), ContainsSubstring("no m64n64k16 instruction on f8e4m3"));
  matrix.k = 32;
  CHECK_THAT(pipeline.a.report(2), ContainsSubstring("an operand of f8e4m3 cannot be transposed"));
}

TEST_CASE("a pipeline needs each of its waits, fences and barriers") {
  const Pipeline pipeline;
  const auto without = [&](Code code) { return pipeline.a.reports_without(code, 2); };
  CHECK_THAT(without(Code::cluster_barrier).at(0), ContainsSubstring("mbarrier_init") && ContainsSubstring("a race"));
  CHECK_THAT(without(Code::cluster_barrier).at(1), ContainsSubstring("exit"));
  CHECK_THAT(without(Code::mbarrier_wait).at(0), ContainsSubstring("a race on"));
  CHECK_THAT(without(Code::mbarrier_wait).at(1), ContainsSubstring("one arrival too many"));
  CHECK_THAT(without(Code::mbarrier_arrive).at(0), ContainsSubstring("deadlock") && ContainsSubstring("8 arrivals"));
  CHECK_THAT(without(Code::mbarrier_init).at(0), ContainsSubstring("is not initialised"));
  CHECK_THAT(without(Code::warpgroup_fence).at(0), ContainsSubstring("a missing warpgroup_fence"));
  for (const Code code : {Code::warpgroup_commit, Code::warpgroup_wait}) {
    CHECK_THAT(without(code).at(0), ContainsSubstring("after the asynchronous read by the warp of thread"));
  }
}

TEST_CASE("a wrong count of bytes or arrivals is reported") {
  Pipeline pipeline;
  SECTION("too many bytes") {
    pipeline.first(Code::mbarrier_expect).count += 16;
    CHECK_THAT(pipeline.a.report(2), ContainsSubstring("deadlock") && ContainsSubstring("0 arrivals and 16 bytes"));
  }
  SECTION("too few bytes") {
    pipeline.first(Code::mbarrier_expect).count = tile_bytes;
    CHECK_THAT(pipeline.a.report(2), ContainsSubstring("could count towards either phase"));
  }
}

TEST_CASE("a tensor map that the hardware refuses is reported") {
  Pipeline pipeline;
  TensorMap& map = pipeline.a.program.plan.tensor_maps[0];
  ir::Argument& argument = pipeline.a.arguments[0];
  const std::vector<std::pair<std::string, std::function<void()>>> faults{
      {"its base must be a multiple of 16", [&] { argument.data += 2; }},
      {"outer strides must be", [&] { argument.strides[0] += 1; }},
      {"unit stride", [&] { argument.strides[1] = 2; }},
      {"no axis may be empty", [&] { argument.extents[1] = 0; }},
      {"box extents must be 1 to 256", [&] { map.box[1] = 257; }},
      {"with the elements that they skip", [&] { map.box[1] = 33, map.steps = {1, 8}; }},
      {"steps must be 1 to 8", [&] { map.steps = {1, 9}; }},
      {"a multiple of 16 bytes", [&] { map.box[0] = 4; }},
      {"must fit the swizzle", [&] { map.box[0] = 128; }}};
  const auto& [rule, damage] = faults.at(GENERATE(0, 1, 2, 3, 4, 5, 6, 7, 8));
  damage();
  CHECK_THAT(pipeline.a.report(2), ContainsSubstring("tensor map 0, of argument 0") && ContainsSubstring(rule));
}

TEST_CASE("the registers of a wgmma in flight may not be touched") {
  Assembler a(128, 256);
  const Regs sums{a.variable(a.constant(0.0F)), a.variable(a.constant(0.0F)), a.variable(a.constant(0.0F)),
                  a.variable(a.constant(0.0F))};
  const Reg word = a.variable(a.constant(0U));
  const Reg descriptor = a.cast(DType::u64, a.apply(Opcode::shr, a.shared(), a.constant(4U)));
  a.emit({.code = Code::warpgroup_fence});
  a.emit({.code = Code::warpgroup_mma,
          .inputs = {word, word, word, word, descriptor},
          .outputs = sums,
          .matrix = {MatrixFamily::wgmma, 64, 8, 16, DType::f16}});
  a.emit({.code = Code::warpgroup_commit});
  a.emit({.code = Code::warpgroup_wait});
  SECTION("a sum") { a.variable(sums[3]); }
  SECTION("a word of A") { a.emit({.code = Code::move, .inputs = {a.constant(1U)}, .outputs = {word}}); }
  CHECK(a.report().empty());
  CHECK_THAT(a.reports_without(Code::warpgroup_wait).at(0),
             ContainsSubstring("touches register") && ContainsSubstring("is in flight"));
}

/// Twice over, fills a box of 4 rows of 8 elements with the threads' numbers and stores it to `columns` of `out`.
Assembler store_boxes(std::vector<int>& out, int columns) {
  Assembler a(32, 128);
  a.argument(ParameterKind::mut, out, 7, columns, 8);
  a.program.plan.tensor_maps.push_back({0, DType::i32, {1, 0}, {8, 4}});
  const Reg thread = a.thread();
  const Reg first = a.with(Opcode::eq, thread, 0);
  a.repeat(a.constant(2), [&](Reg trip) {
    a.emit({.code = Code::store_shared, .inputs = {a.at(a.shared(), thread, 4), thread}});
    a.emit({.code = Code::proxy_fence});
    a.barrier();
    a.emit({.code = Code::tensor_store,
            .inputs = {a.shared(), a.constant(0), a.with(Opcode::mul, trip, 4)},
            .guard = first});
    a.emit({.code = Code::store_commit, .guard = first});
    a.emit({.code = Code::store_wait, .guard = first, .read_only = true});
    a.barrier();
  });
  return a;
}

TEST_CASE("a tensor store needs its fence, its wait and its barriers") {
  std::vector<int> out(64, -1);
  const Assembler a = store_boxes(out, 4);
  CHECK(a.report().empty());
  for (int index = 0; index < 64; ++index) CHECK(out[index] == (index % 8 < 4 && index < 56 ? index % 32 : -1));
  CHECK_THAT(a.reports_without(Code::proxy_fence).at(0), ContainsSubstring("a missing proxy_fence"));
  CHECK_THAT(a.reports_without(Code::store_wait).at(0), ContainsSubstring("after the asynchronous read by thread 0"));
  for (const std::string& report : a.reports_without(Code::barrier)) CHECK_THAT(report, ContainsSubstring("a race"));
}

TEST_CASE("a tensor store overruns a row that does not end on 16 bytes") {
  std::vector<int> out(64);
  CHECK_THAT(store_boxes(out, 5).report(), ContainsSubstring("out of bounds: 16 bytes at byte 16 of argument 0"));
}

TEST_CASE("a tensor load stops at the end of a row, and fills the rest with zeros") {
  std::vector<int> in(32, 9);
  std::vector<int> out(32);
  Assembler a(32, 136);
  a.argument(ParameterKind::ref, in, 2, 5, 8);
  a.program.plan.tensor_maps.push_back({0, DType::i32, {1, 0}, {8, 4}});
  const Reg thread = a.thread();
  const Reg full = a.shared(128);
  a.branch(a.with(Opcode::eq, thread, 0), [&] {
    a.emit({.code = Code::mbarrier_init, .inputs = {full}, .count = 1});
    a.emit({.code = Code::proxy_fence});
    a.emit({.code = Code::mbarrier_expect, .inputs = {full}, .count = 128});
    a.emit({.code = Code::tensor_load, .inputs = {a.shared(), full, a.constant(0), a.constant(-1)}});
  });
  CHECK_THAT(a.report(), ContainsSubstring("block 0 may exit while tensor_load"));
  CHECK_THAT(a.reports_without(Code::proxy_fence).at(0),
             ContainsSubstring("a missing proxy_fence") && ContainsSubstring("mbarrier_init"));
  a.barrier();
  a.emit({.code = Code::mbarrier_wait, .inputs = {full, a.constant(0)}});
  const Reg loaded = a.value(DType::i32, {.code = Code::load_shared, .inputs = {a.at(a.shared(), thread, 4)}});
  a.emit({.code = Code::store_global, .inputs = {a.at(a.output(out), thread, 4), loaded}});
  a.run();
  for (int index = 0; index < 32; ++index) CHECK(out[index] == (index >= 8 && index < 24 && index % 8 < 5 ? 9 : 0));
}

TEST_CASE("an arrival at a block that has exited is reported") {
  Assembler a(32, 8);
  a.program.plan.cluster = 2;
  a.emit(
      {.code = Code::mbarrier_init, .inputs = {a.shared()}, .guard = a.with(Opcode::eq, a.thread(), 0), .count = 32});
  a.emit({.code = Code::cluster_barrier});
  const int sender = GENERATE(0, 1);
  a.emit({.code = Code::mbarrier_arrive,
          .inputs = {a.shared(), a.constant(1 - sender)},
          .guard = a.with(Opcode::eq, a.block(), sender)});
  CHECK_THAT(a.report(2), ContainsSubstring("which has exited") || ContainsSubstring("may exit while mbarrier_arrive"));
}

TEST_CASE("a warpgroup can take only the registers that another hands back") {
  const auto take = [](int budget) {
    Assembler a(256);
    a.branch(a.with(Opcode::lt, a.thread(), 128), [&] {
      a.emit({.code = Code::set_registers, .index = 128, .count = budget});
    }, [&] { a.emit({.code = Code::set_registers, .index = 128, .count = 40}); });
    return a.report();
  };
  CHECK(take(216).empty());
  CHECK_THAT(take(224), ContainsSubstring("registers that no warp hands back"));
}

}  // namespace
}  // namespace safetile::detail::gpu::test
