#include "tests/memory/access.hpp"

namespace safetile::test {
namespace {

// Row r of `a` takes operation r, twice: with its old values used, and then unused on the next eight columns.
template <class T>
const Kernel every_atomic{"every_atomic", [](Mut<T, 1, 8, 8> old, Atomic<T, 8, 16> a, Ref<T, 8> x) {
  const auto values = x.load();
  const auto at = iota<8>();
  const auto wanted = mask(at != 7);
  int row = 0;
  const auto both_ways = [&](const auto& update) {
    old[0][row].store(update(a[row], at));
    update(a[row], at + 8);
    ++row;
  };
  using Row = Atomic<T, 16>;
  using At = Tile<std::int64_t, 8>;
  both_ways([&](const Row& to, const At& i) { return atomic_exchange(to, {i}, values, wanted); });
  both_ways([&](const Row& to, const At& i) { return atomic_compare_exchange(to, {i}, 1, values, wanted); });
  if constexpr (!std::is_same_v<T, bool>) {
    both_ways([&](const Row& to, const At& i) { return atomic_add(to, {i}, values, wanted); });
    both_ways([&](const Row& to, const At& i) { return atomic_min(to, {i}, values, wanted); });
    both_ways([&](const Row& to, const At& i) { return atomic_max(to, {i}, values, wanted); });
  }
  row = 5;
  if constexpr (std::is_integral_v<T>) {
    both_ways([&](const Row& to, const At& i) { return atomic_and(to, {i}, values, wanted); });
    both_ways([&](const Row& to, const At& i) { return atomic_or(to, {i}, values, wanted); });
    both_ways([&](const Row& to, const At& i) { return atomic_xor(to, {i}, values, wanted); });
  }
}};

double updated(std::int64_t operation, double old, double value) {
  const auto bits = [](double number) { return static_cast<int>(number); };
  switch (operation) {
    case 0: return value;
    case 1: return old == 1 ? value : old;
    case 2: return old + value;
    case 3: return -larger(-old, -value);
    case 4: return larger(old, value);
    case 5: return bits(old) & bits(value);
    case 6: return bits(old) | bits(value);
    default: return bits(old) ^ bits(value);
  }
}

#define NUMBER_TYPES                                                                                                \
  std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, \
      f8e4m3, f8e5m2, f16, bf16, tf32, float, double

TEMPLATE_TEST_CASE("each atomic gives the old value, leaves the new, and skips what is masked", "", NUMBER_TYPES) {
  ON_EACH_DEVICE(device);
  constexpr bool is_integer = std::is_integral_v<TestType>;
  const double below = std::is_unsigned_v<TestType> ? 0 : -2;
  const Matrix start = one_row({1, 3, 1, below, 2, 4, 1, 1});
  const Matrix values = one_row({2, 1, below, 3, is_integer ? 5 : not_a_number, 4, 6, 3});
  const auto runs = [](auto operation) { return is_integer || operation < 5; };
  Placed<TestType> old(device, filled(8, 8, 0), Layout::dense);
  Placed<TestType> a(device, generate(8, 16, [&](auto, auto j) { return start(0, j % 8); }), Layout::unaligned);
  launch(every_atomic<TestType>, partition(old.view().reshape({1, 8, 8})), atomic(a.view()),
         Placed<TestType>(device, values).row())
      .sync();
  CHECK_HOLDS(old, generate(8, 8, [&](auto i, auto j) { return runs(i) && j != 7 ? start(0, j) : 0; }));
  CHECK_HOLDS(a, generate(8, 16, [&](auto i, auto j) {
    return runs(i) && j % 8 != 7 ? updated(i, start(0, j % 8), values(0, j % 8)) : start(0, j % 8);
  }));
}

TEST_CASE("bools take the atomics that are not arithmetic") {
  ON_EACH_DEVICE(device);
  auto old = zeros<bool>(device, {1, 8, 8});
  std::vector<bool> start(128);
  for (int i = 0; i < 128; ++i) start[i] = i % 2 == 1;
  auto a = from_host(device, start, {8, 16});
  const std::vector<bool> values{false, false, true, true, false, false, true, true};
  launch(every_atomic<bool>, partition(old), atomic(a), from_host(device, values)).sync();
  std::vector<bool> expected = start;
  for (int i = 0; i < 128; ++i) {
    if ((i / 16 < 2 || i / 16 > 4) && i % 8 != 7) expected[i] = updated(i / 16, i % 2, values[i % 8] ? 1 : 0) != 0;
  }
  CHECK(a.to_host() == expected);
}

void compile_for_nvidia(const detail::KernelBase& kernel) {
  for (const char* target : {"sm_80", "sm_90a"}) {
    try {
      CHECK_FALSE(compile(kernel, target).bytes().empty());
    } catch (const DeviceError& error) {
      SKIP(error.what());
    }
    if (!is_full_run()) return;
  }
}

TEMPLATE_TEST_CASE("each atomic compiles for NVIDIA's GPUs", "", bool, NUMBER_TYPES) {
  compile_for_nvidia(every_atomic<TestType>);
}

template <class... T>
void cast_each_to_each(const Mut<double, 32>& z) {
  Tile<double, 32> sum = 0;
  const auto from = [&](const auto& value) { ((sum = sum + cast<double>(cast<T>(value))), ...); };
  (from(cast<T>(z.load())), ...);
  z.store(sum);
}

TEST_CASE("each cast compiles for NVIDIA's GPUs") {
  compile_for_nvidia(Kernel{"casts", [](Mut<double, 32> z) { cast_each_to_each<bool, NUMBER_TYPES>(z); }});
}

TEST_CASE("an atomic happens once for each element, in scalars and in small and odd tiles", "[sanitize]") {
  static const Kernel kernel{"count", [](Atomic<int, dyn> a, Atomic<float, dyn> sum) {
    atomic_add(a, {0}, 1, all);
    atomic_add(a, {1}, Tile<int, 3>(1), all);
    atomic_add(a, {2 + iota<100>() % 2}, 1, all);
    atomic_add(a, {4}, Tile<int, 3, 48>(1), all);
    atomic_add(a, {5}, reduce_sum<1>(Tile<int, 2, 64>(1)), all);
    for (auto k : range(program_id(1))) atomic_add(a, {6}, cast<int>(k) + 1, all);
    atomic_add(sum, {0}, Tile<float, 20>(1), all);
  }};
  ON_EACH_DEVICE(device);
  Placed<int> a(device, filled(1, 7, 0));
  Placed<float> sum(device, filled(1, 1, 0));
  launch(kernel, atomic(a.row()), atomic(sum.row())).grid({2, 3}).sync();
  CHECK_HOLDS(a, one_row({6, 18, 300, 300, 864, 768, 8}));
  CHECK_HOLDS(sum, filled(1, 1, 120));
}

TEST_CASE("old values are distinct tickets, and all threads of a program see the same one") {
  static const Kernel kernel{"tickets", [](Mut<int, 3> few, Mut<int, 256> shared, Atomic<int, 2> next) {
    few.store(atomic_add(next, {0 * iota<3>()}, 1, all));
    const Scalar<int> ticket = atomic_add(next, {1}, 1, all);
    shared.store(ticket * 256 + cast<int>(iota<256>()));
  }};
  ON_EACH_DEVICE(device);
  auto few = zeros<int>(device, {15});
  auto shared = zeros<int>(device, {5 * 256});
  auto next = zeros<int>(device, {2});
  launch(kernel, partition(few), partition(shared), atomic(next)).sync();
  for (std::vector<int> tickets : {few.to_host(), shared.to_host()}) {
    std::ranges::sort(tickets);
    CHECK(std::ranges::adjacent_find(tickets) == tickets.end());
    CHECK(tickets.back() == std::ssize(tickets) - 1);
  }
}

TEST_CASE("neighbouring narrow elements lose no update") {
  static const Kernel kernel{"narrow", [](Atomic<std::uint8_t, dyn> bytes, Atomic<bf16, dyn> halves) {
    atomic_add(bytes, {iota<70>() % 7}, 1, all);
    atomic_add(halves, {iota<70>() % 7}, 1, all);
  }};
  ON_EACH_DEVICE(device);
  Placed<std::uint8_t> bytes(device, filled(1, 7, 0), Layout::unaligned);
  Placed<bf16> halves(device, filled(1, 7, 0), Layout::unaligned);
  launch(kernel, atomic(bytes.row()), atomic(halves.row())).grid({20}).sync();
  CHECK_HOLDS(bytes, filled(1, 7, 200));
  CHECK_HOLDS(halves, filled(1, 7, 200));
}

TEST_CASE("an Atomic is loaded and stored in program order, by index or by tile") {
  static const Kernel kernel{"in_order", [](Mut<int, 128> z, Atomic<int, dyn> a) {
    const auto at = iota<100>();
    atomic_store(a, {at}, cast<int>(at), all);
    atomic_add(a, {99 - at}, 1000, all);
    atomic_max(a, {(at + 1) % 100}, 1050, all);
    z.store(load_at<128>(a, {-3}, pad(-1)) + load_tile<128>(a, {1}) + atomic_load<1>(a, {99}) -
            atomic_load(a, {99 + 0 * iota<128>()}));
  }};
  ON_EACH_DEVICE(device);
  Placed<int> z(device, 1, 128);
  Placed<int> a(device, 1, 100);
  launch(kernel, partition(z.row()), atomic(a.row())).sync();
  CHECK_HOLDS(
      z, generate(1, 128, [](auto, auto i) { return i < 3 || i >= 103 ? -1 : std::max<std::int64_t>(997 + i, 1050); }));
}

TEST_CASE("an atomic outside its tensor touches nothing, however many programs try") {
  constexpr int line = __LINE__ + 1;
  static const Kernel kernel{"stray", [](Atomic<int, dyn> a) { atomic_add(a, {iota<256>() - 8}, 1, all); }};
  ON_EACH_DEVICE(device);
  auto buffer = zeros<int>(device, {300});
  CHECK_FAILS(launch(kernel, atomic(buffer.slice(0, 8, 12))).grid({is_full_run() ? 4096 : 4}).sync(), KernelError,
              ContainsSubstring(at_line(__FILE__, line)));
  CHECK(buffer.slice(0, 0, 8).to_host() == std::vector<int>(8));
  CHECK(buffer.slice(0, 12, 300).to_host() == std::vector<int>(288));
}

}  // namespace
}  // namespace safetile::test
