// Random kernels that share arrays between their threads. The simulator finds any race that a missing barrier leaves,
// and the reference device says what each element should be.
#include "tests/lanes/suite.hpp"

namespace safetile::testing {
namespace {

constexpr int cells = 512;
// The last program may own only this many.
constexpr int usable = cells - 4;

template <int... S>
class RandomKernel {
 public:
  using Lanes = Tile<int, S...>;

  RandomKernel(const Mut<int, cells>& z, Ref<int, dyn> x, Scalar<int> stride, unsigned seed)
      : z_(z), x_(x), stride_(stride), random_(seed) {}

  void trace() {
    statements(5 + below(6), 2);
    for (int first = 0; first < cells; first += (S * ...)) {
      const Lanes at = own() + first;
      const auto inside = mask(at < usable);
      scatter(
          z_, {at},
          gather(z_, {at}, inside) * 3 + gather(arrays_[0], {at}, inside) - gather(arrays_[1], {at}, inside) + value_,
          inside);
    }
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  static Lanes own() { return cast<int>(threads<S...>()); }

  Scalar<int> uniform() {
    switch (below(5)) {
      case 0: return turn_ * (1 << below(8));
      case 1: return cast<int>(program_id(0)) * stride_;
      case 2: return below(40);
      case 3: return 4 * below(16);
      default: return 0;
    }
  }

  /// No two lanes have the same.
  Lanes distinct_index() {
    switch (below(5)) {
      case 0: return (own() ^ (1 << below(6))) + uniform();
      case 1: return (S * ...) - own() + uniform();
      case 2: return own() * 4 + uniform();
      case 3: return own() / 8 * 12 + own() % 8 + uniform();
      default: return own() + uniform();
    }
  }

  Lanes any_index() {
    switch (below(5)) {
      case 0: return (value_ & 63) * 4;
      case 1: return own() / 4 * 4 + uniform();
      case 2: return uniform();
      case 3: return own() % 4 * stride_ + uniform();
      default: return distinct_index();
    }
  }

  Tile<bool, S...> condition() {
    switch (below(6)) {
      case 0: return own() < (1 << below(7));
      case 1: return (value_ & 3) != 0;
      case 2: return own() >= 16 && (value_ & 4) != 0;
      case 3: return own() < turn_ * 8;
      default: return true;
    }
  }

  Lanes read(int memory, const Lanes& index, const Tile<bool, S...>& active, int padding) {
    if (memory == 3) return gather(x_, {index}, mask(active), pad(padding));
    if (memory == 2) return gather(z_, {index}, mask(active), pad(padding));
    return gather(arrays_[memory], {index}, mask(active), pad(padding));
  }

  void write(int memory, const Lanes& index, const Lanes& value, const Tile<bool, S...>& active) {
    if (memory == 2) return scatter(z_, {index}, value, mask(active));
    arrays_[memory] = scatter(arrays_[memory], {index}, value, mask(active));
  }

  // Reads, writes or updates a few neighbours under one mask.
  void access() {
    const int kind = below(4);
    const int memory = below(kind == 0 ? 4 : 3);
    const bool repeats = kind < 2 && below(2) == 0;
    const Lanes base = repeats ? any_index() : distinct_index();
    const int count = 1 << below(3);
    const int backwards = below(2) * (count - 1);
    const int padding = below(2) * 7;
    Tile<bool, S...> active = condition();
    if (below(10) > 0) active = active && base >= 0 && base + count <= usable;
    for (int i = 0; i < count; ++i) {
      const Lanes index = base + (i ^ backwards);
      if (kind == 0 || kind == 2) value_ = value_ * 5 + read(memory, index, active, padding);
      // Where lanes may name one element, they agree on its value.
      if (kind > 0) write(memory, index, repeats ? index * 7 + turn_ + i : value_ + i, active);
      if (below(12) == 0) access();
    }
  }

  // Long enough to be put behind a branch.
  void divergent_work() {
    const Tile<bool, S...> active = condition();
    const Tile<bool, S...> inner = active && condition();
    for (int i = 4 + below(8); i > 0; --i) {
      const Tile<bool, S...>& wanted = below(3) == 0 ? inner : active;
      const Lanes mixed = (value_ ^ value_ >> 3) * 77 + i;
      const int kind = below(8);
      if (kind == 0) write(below(3), own() + 8 * i, mixed, wanted);
      if (kind == 1) value_ += 1;
      value_ =
          where(kind == 2 ? !wanted : wanted, kind < 6 ? mixed : read(below(4), mixed & 255, wanted, i % 2), value_);
    }
  }

  void use_whole_array() {
    Tile<int, cells>& array = arrays_[below(2)];
    switch (below(5)) {
      case 0: array = below(3); break;
      case 1: std::swap(arrays_[0], arrays_[1]); break;
      case 2: value_ += block::reduce_sum(array); break;
      case 3: array = scatter_add(array, {any_index() & (cells - 1)}, value_, mask(condition())); break;
      default: {
        const Tile<int, cells> before = array;
        statements(1, 0);
        value_ += gather(before, {own()});
      }
    }
  }

  void control(int depth) {
    const int kind = below(4);
    const int trips = below(4);
    // A loop is traced twice, and must draw the same numbers each time.
    const auto body = [&, start = random_](const Scalar<int>& turn) {
      random_ = start;
      const Scalar<int> outer = std::exchange(turn_, turn);
      statements(1 + below(3), depth - 1);
      turn_ = outer;
    };
    if (kind == 0)
      return if_(block::reduce_any(value_ % 61 == 0), [&] { body(turn_); }, [&] { statements(below(2), 0); });
    if (kind == 1) {
      Scalar<int> turn = trips;
      return while_([&] { return turn > 0; }, [&] { body(--turn); });
    }
    for (auto turn : range(kind == 2 ? Scalar<int>(trips) : stride_ % 5 + 1)) body(cast<int>(turn));
  }

  void statements(int count, int depth) {
    for (int i = 0; i < count; ++i) {
      const int kind = below(14);
      if (kind >= 12) {
        divergent_work();
      } else if (kind == 0) {
        use_whole_array();
      } else if (kind == 1) {
        value_ += below(2) == 0 ? warp::shuffle(value_, value_ >> 2) : warp::shuffle_up(value_, turn_ + 1, 16);
      } else if (kind < 5 && depth > 0) {
        control(depth);
      } else {
        access();
      }
    }
  }

  const Mut<int, cells>& z_;
  Ref<int, dyn> x_;
  Scalar<int> stride_;
  std::minstd_rand random_;
  std::array<Tile<int, cells>, 2> arrays_;
  Lanes value_ = own() * 37 + 11;
  Scalar<int> turn_;
};

struct Outcome {
  Ints elements;
  bool failed = false;

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

template <int... S>
void compare_with_reference(unsigned seed) {
  const Kernel kernel{
      "random", [](Mut<int, cells> z, Ref<int, dyn> x, Scalar<int> stride, Ref<int, dyn> /*unread*/, unsigned chosen) {
    RandomKernel<S...>(z, x, stride, chosen).trace();
  }, seed * 7919 + 1};
  const int length = 2 * cells - std::array{0, 0, 0, 4, 1}[seed / 4 % 5];
  const auto run = [&](const Device& device) {
    auto z = from_host(device, random_ints(length, -99, 99, seed));
    const auto x = from_host(device, random_ints(length / 2 + 64, -99, 99, ~seed));
    // One long argument makes all offsets 64 bits wide.
    const auto unread = strided(x, {seed % 7 == 0 ? std::int64_t{1} << 32 : 1}, {0});
    Outcome outcome;
    try {
      launch(kernel, partition(z), x, std::array{16, 12, 7}[seed % 3], unread).with(warps_for((S * ...))).sync();
      outcome.elements = z.to_host();
    } catch (const KernelError& error) {
      outcome.failed = std::string(error.what()).find("an index is outside") != std::string::npos;
      if (!outcome.failed) throw;
    }
    return outcome;
  };
  const Outcome expected = run(Device::reference());
  for (const Device& device : test::devices()) {
    if (device == Device::reference() || (device.name() == "cpu" && seed % 16 != 0)) continue;
    CAPTURE(seed, device.name());
    const Outcome outcome = run(device);
    CHECK(outcome.failed == expected.failed);
    CHECK((outcome == expected));
  }
}

TEST_CASE("random kernels that share arrays between threads match the reference") {
  const unsigned first = test::setting("SAFETILE_FUZZ_SEED", 0);
  const unsigned count = test::setting("SAFETILE_FUZZ_COUNT", test::is_full_run() ? 400 : 40);
  constexpr std::array shapes{compare_with_reference<128>, compare_with_reference<4, 16>, compare_with_reference<96>,
                              compare_with_reference<6, 12>};
  for (unsigned seed = first; seed < first + count; ++seed) shapes[seed % shapes.size()](seed);
}

}  // namespace
}  // namespace safetile::testing
