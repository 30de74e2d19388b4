// A short tour of some cities: distances on the device, a sequential heuristic on the host, and the score on the
// device again. All three are one operation, and the host thread waits once, at the end.
#include <safetile/safetile.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

namespace st = safetile;
using st::dyn;

constexpr int city_count = 200;

const st::Kernel measure{"measure", [](st::Mut<float, 32, 32> distances, st::Ref<float, dyn> x, st::Ref<float, dyn> y) {
  const auto differences = [&](const st::Ref<float, dyn>& axis) {
    return st::reshape<32, 1>(st::load_tile<32>(axis, {distances.index(0)})) -
           st::load_tile<32>(axis, {distances.index(1)});
  };
  const auto dx = differences(x);
  const auto dy = differences(y);
  distances.store(st::sqrt(dx * dx + dy * dy));
}};

// Goes to the nearest city that has not been visited. Each choice depends on the last, so this is work for one core.
void plan(std::span<int> tour, std::span<const float> distances) {
  std::iota(tour.begin(), tour.end(), 0);
  for (auto next = tour.begin() + 1; next != tour.end(); ++next) {
    const auto from_here = distances.subspan(next[-1] * tour.size(), tour.size());
    std::iter_swap(next, std::ranges::min_element(next, tour.end(), {}, [&](int city) { return from_here[city]; }));
  }
}

const st::Kernel score{"score",
                       [](st::Mut<float, 1> length, st::Ref<int, dyn> tour, st::Ref<float, dyn, dyn> distances) {
  st::Tile<float, 64> legs = 0;
  const auto count = tour.extent(0);
  for (auto k : st::range(st::ceil_div(count, 64))) {
    const auto stop = k * 64 + st::iota<64>();
    const auto from = st::gather(tour, {stop % count});
    const auto to = st::gather(tour, {(stop + 1) % count});
    legs = legs + st::where(stop < count, st::gather(distances, {from, to}), 0);
  }
  length.store(st::reduce_sum<0>(legs));
}};

int main() {
  // Cities on a circle, out of order, so that the best tour is known.
  std::vector<float> xs;
  std::vector<float> ys;
  for (int city = 0; city < city_count; ++city) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(city * 37 % city_count) / city_count;
    xs.push_back(std::cos(angle));
    ys.push_back(std::sin(angle));
  }

  const st::Device device = st::Device::best();
  auto distances = st::temporary<float>(device, {city_count, city_count});
  auto tour = st::temporary<int>(device, {city_count});
  const auto length =
      st::launch(measure, st::partition(distances), st::from_host(device, xs), st::from_host(device, ys))
          .then(st::on_host(plan, st::partition(tour), distances))
          .then(st::launch(score, st::partition(st::temporary<float>(device, {1})), tour, distances))
          .sync();

  const float found = length.to_host()[0];
  const float best = 2 * city_count * std::sin(std::numbers::pi_v<float> / city_count);
  std::printf("on %s, a tour of length %.4f; the best is %.4f\n", device.name().c_str(), found, best);
  return std::abs(found - best) < 1e-3F ? 0 : 1;
}
