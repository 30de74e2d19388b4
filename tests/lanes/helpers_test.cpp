#include <bit>
#include <numeric>

#include "jit/targets.hpp"
#include "tests/lanes/suite.hpp"

namespace safetile::testing {
namespace {

enum class Mode : std::uint8_t { direct, up, down, butterfly };

/// The lane that PTX's shfl.sync reads, by the definition in its manual; a lane's own where the block has no such one.
int shuffle_source(Mode mode, int thread, int operand, int width, int count) {
  const int lane = thread % 32;
  const int b = operand & 31;
  const int lowest = lane / width * width;
  const int highest = lowest + width - 1;
  const int wanted = std::array{lowest + b % width, lane - b, lane + b, lane ^ b}[static_cast<int>(mode)];
  const bool valid = mode == Mode::up ? wanted >= lowest : wanted <= highest;
  return valid && thread - lane + wanted < count ? thread - lane + wanted : thread;
}

template <int... S>
void check_shuffles(const Device& device, int width) {
  constexpr int count = (S * ...);
  const Kernel shuffles{"shuffles", [](Mut<int, 12, count> z, Ref<int, count> x, Scalar<int> common, int group) {
    const auto own = threads<S...>();
    const auto v = cast<int>(own);
    int row = 0;
    const auto all_modes = [&](const auto& operand) {
      for (const auto& got : {warp::shuffle(v, operand, group), warp::shuffle_up(v, operand, group),
                              warp::shuffle_down(v, operand, group), warp::shuffle_xor(v, operand, group)}) {
        scatter(z, {row++, own}, got, all);
      }
    };
    all_modes(3U);
    all_modes(common);
    all_modes(gather(x, {own}));
  }, width};
  const Ints operands = random_ints(count, -40, 40);
  auto z = zeros<int>(device, {12, count});
  launch(shuffles, partition(z), from_host(device, operands), 9).with(warps_for(count)).sync();
  CHECK(z.to_host() == tabulate(12 * count, [&](int i) {
    const int operand = std::array{3, 9, operands[i % count]}[i / count / 4];
    return shuffle_source(static_cast<Mode>(i / count % 4), i % count, operand, width, count);
  }));
}

TEST_CASE("shuffles read the lanes that CUDA's do", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_shuffles<4, 16>(device, 32);
  check_shuffles<7, 6>(device, 8);
  check_shuffles<96>(device, 16);
}

TEST_CASE("a shuffle moves elements of any type, and refuses a width that is no power of two") {
  ON_EACH_DEVICE(device);
  const Kernel swap{"swap", [](Mut<int, 32> z, Scalar<int> flips, int width) {
    const auto own = iota<32>();
    const auto wide = warp::shuffle_xor(own << 40, flips, width) >> 40;
    const auto half = warp::shuffle_xor(cast<f16>(own), flips, width);
    const auto real = warp::shuffle_xor(cast<double>(own), flips, width);
    const auto byte = warp::shuffle_xor(cast<std::int8_t>(-own), flips, width);
    z.store(cast<int>(wide) + cast<int>(half) + cast<int>(real) - cast<int>(byte) +
            cast<int>(warp::shuffle_xor(own < 8, flips, width)));
  }, 32};
  auto z = zeros<int>(device, {32});
  launch(swap, partition(z), 9).sync();
  CHECK(z.to_host() == tabulate(32, [](int i) { return 4 * (i ^ 9) + ((i ^ 9) < 8 ? 1 : 0); }));
  const Kernel odd{"odd", [](Mut<int, 32> out) { out.store(warp::shuffle(out.load(), 0, 12)); }};
  CHECK_REFUSED(launch(odd, partition(z)).sync(), CompileError, "width 12", "helpers_test.cpp");
}

TEST_CASE("a warp is 32 lanes on a chip whose waves have 64") {
  const Kernel sums{"sums", [](Mut<int, 64> z) {
    auto v = z.load();
    for (int distance = 16; distance > 0; distance /= 2) v += warp::shuffle_xor(v, distance);
    z.store(v + 100 * warp::reduce_sum(z.load()));
  }};
  auto z = full<int>(detail::simulator_device("gfx942"), {64}, 1);
  launch(sums, partition(z)).sync();
  CHECK(z.to_host() == Ints(64, 3232));
}

template <int Width, int... S>
void check_reductions(const Device& device) {
  constexpr int count = (S * ...);
  const Kernel reductions{"reductions", [](Mut<int, 19, count> z, Ref<int, count> x) {
    const auto own = threads<S...>();
    const auto v = gather(x, {own});
    const auto holes = where(v % 3 == 0, std::numeric_limits<float>::quiet_NaN(), cast<float>(v));
    int row = 0;
    const auto write_row = [&](const auto& got) { scatter(z, {row++, own}, cast<int>(got), all); };
    const auto write = [&](const auto&... got) { (write_row(got), ...); };
    write(warp::reduce_sum<Width>(v), warp::reduce_product<Width>(v | 1), warp::reduce_max<Width>(v),
          warp::reduce_min<Width>(v), warp::reduce_and<Width>(v | 12), warp::reduce_or<Width>(v & 77),
          warp::reduce_xor<Width>(v), warp::reduce_fmax<Width>(holes), warp::reduce_fmin<Width>(holes));
    write(block::reduce_sum(v), block::reduce_product(v | 1), block::reduce_max(v), block::reduce_min(v),
          block::reduce_and(v | 12), block::reduce_or(v & 77), block::reduce_xor(v), block::reduce_fmax(holes),
          block::reduce_fmin(holes));
    write(warp::ballot(v > 0));
  }};
  const Ints x = random_ints(count, -1000, 1000);
  const auto reduced = [&](int which, int first, int width) {
    std::array<unsigned, 3> bits{~0U, 0, 0};
    std::array<int, 2> extremes{x[first], x[first]};
    std::array<float, 2> numbers{NAN, NAN};
    int sum = 0;
    unsigned product = 1;
    for (int i = first; i < std::min(first + width, count); ++i) {
      sum += x[i];
      product *= x[i] | 1;
      extremes = {std::max(extremes[0], x[i]), std::min(extremes[1], x[i])};
      bits = {bits[0] & (x[i] | 12), bits[1] | (x[i] & 77), bits[2] ^ x[i]};
      const auto real = static_cast<float>(x[i]);
      if (x[i] % 3 != 0) numbers = {std::fmax(numbers[0], real), std::fmin(numbers[1], real)};
    }
    if (which >= 7) return std::isnan(numbers[which - 7]) ? 0 : static_cast<int>(numbers[which - 7]);
    if (which >= 4) return static_cast<int>(bits[which - 4]);
    return std::array{sum, static_cast<int>(product), extremes[0], extremes[1]}[which];
  };
  auto z = zeros<int>(device, {19, count});
  launch(reductions, partition(z), from_host(device, x)).with(warps_for(count)).sync();
  const Ints expected = tabulate(19 * count, [&](int i) {
    const int thread = i % count;
    if (i / count < 9) return reduced(i / count, thread / Width * Width, Width);
    if (i / count < 18) return reduced(i / count - 9, 0, count);
    unsigned votes = 0;
    for (int other = thread / 32 * 32; other < std::min(count, thread / 32 * 32 + 32); ++other) {
      if (x[other] > 0) votes |= 1U << other % 32;
    }
    return static_cast<int>(votes);
  });
  CHECK(z.to_host() == expected);
}

TEST_CASE("every lane gets the result of its group, or of the block", "[sanitize]") {
  ON_EACH_DEVICE(device);
  check_reductions<32, 8, 8>(device);
  check_reductions<8, 45>(device);
}

TEST_CASE("a block's reductions take scalars, and keep narrow types") {
  const Kernel votes{"votes", [](Mut<int, 1> z, Scalar<int> n) {
    const Scalar<f16> sum = block::reduce_sum(Tile<f16, 4, 8>(1));
    z.store(block::reduce_sum(n) + cast<int>(sum) + 100 * cast<int>(block::reduce_any(iota<40>() == n)) +
            1000 * cast<int>(block::reduce_all(iota<40>() < n)));
  }};
  auto z = zeros<int>(Device::reference(), {1});
  launch(votes, partition(z), 7).sync();
  CHECK(z.to_host() == Ints{139});
}

TEST_CASE("update takes the lanes in turn", "[sanitize]") {
  ON_EACH_DEVICE(device);
  const Kernel chain{"chain", [](Mut<int, 10> totals, Mut<int, 48> olds, Ref<int, 48> indices) {
    auto cells = totals.load();
    const auto own = cast<int>(iota<48>());
    olds.store(block::update(cells, indices.load(), own, own % 5 != 0,
                             [](const auto& old, const auto& value) { return 3 * old + value; }));
    totals.store(cells);
  }};
  Ints indices = random_ints(48, 0, 9);
  indices[5] = -1;
  Ints cells = counting(10);
  auto totals = from_host(device, cells);
  auto olds = zeros<int>(device, {48});
  launch(chain, partition(totals), partition(olds), from_host(device, indices)).sync();
  CHECK(olds.to_host() == tabulate(48, [&](int i) {
    return i % 5 == 0 ? 0 : std::exchange(cells[indices[i]], 3 * cells[indices[i]] + i);
  }));
  CHECK(totals.to_host() == cells);
  indices[6] = 10;
  CHECK_REFUSED(launch(chain, partition(totals), partition(olds), from_host(device, indices)).sync(), KernelError,
                "outside the tile");
}

TEST_CASE("pick and put reach into each lane's own array") {
  ON_EACH_DEVICE(device);
  const Kernel arrays{"arrays", [](Mut<int, 8> z, Scalar<int> last) {
    const auto own = cast<int>(iota<8>());
    std::array<Tile<int, 8>, 3> array{own, own + 10, own + 20};
    st::put(array, own % 3, -1, own < 4);
    st::put(array, last, array[0], Scalar<bool>(true));
    z.store(100 * st::pick(array, own % 4) + st::pick(array, last));
  }};
  auto z = zeros<int>(device, {8});
  launch(arrays, partition(z), 2).sync();
  CHECK(z.to_host() == Ints{-101, -99, 202, -1, 404, 1505, 606, 7});
  CHECK_REFUSED(launch(arrays, partition(z), 3).sync(), KernelError, "outside the array");
}

}  // namespace
}  // namespace safetile::testing
