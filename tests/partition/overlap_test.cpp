#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "partition/footprint.hpp"

namespace safetile::detail {
namespace {

using Random = std::mt19937_64;
using Numbers = std::vector<std::int64_t>;

std::int64_t between(Random& random, std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(high - low + 1));
}

constexpr std::int64_t base_address = 1 << 20;

Footprint footprint(const Layout& layout, int element_size) {
  return {reinterpret_cast<const std::byte*>(base_address + layout.offset * element_size), layout, element_size};
}

/// The offset of each element, in row-major order.
Numbers offsets(const Layout& layout) {
  Numbers all{layout.offset};
  for (int axis = 0; axis < layout.rank; ++axis) {
    Numbers longer;
    for (const std::int64_t start : all) {
      for (std::int64_t i = 0; i < layout.extents[axis]; ++i) longer.push_back(start + i * layout.strides[axis]);
    }
    all = longer;
  }
  return all;
}

std::set<std::int64_t> bytes(const Layout& layout, int element_size) {
  std::set<std::int64_t> all;
  for (const std::int64_t offset : offsets(layout)) {
    for (int byte = 0; byte < element_size; ++byte) all.insert(offset * element_size + byte);
  }
  return all;
}

bool meet(const std::set<std::int64_t>& a, const std::set<std::int64_t>& b) {
  return std::ranges::any_of(a, [&](std::int64_t byte) { return b.contains(byte); });
}

Layout random_tensor(Random& random) {
  Numbers shape(between(random, 1, 4));
  for (std::int64_t& extent : shape) extent = between(random, 1, 7);
  return Layout::row_major(shape);
}

Layout randomly_permuted(Random& random, const Layout& layout) {
  Numbers axes(layout.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::shuffle(axes.begin(), axes.end(), random);
  return layout.permute(axes);
}

Layout random_view(Random& random, Layout layout) {
  for (int axis = 0; axis < layout.rank; ++axis) {
    const std::int64_t extent = layout.extents[axis];
    const std::int64_t begin = between(random, 0, extent / 2);
    layout = layout.slice(axis, begin, between(random, (begin + extent) / 2, extent), between(random, 1, 3));
  }
  return randomly_permuted(random, layout);
}

Layout random_strides(Random& random) {
  Layout layout{.rank = static_cast<int>(between(random, 0, 3)), .offset = between(random, 0, 30)};
  for (int axis = 0; axis < layout.rank; ++axis) {
    layout.extents[axis] = between(random, 1, 4);
    layout.strides[axis] = between(random, -9, 17);
  }
  return layout;
}

TEST_CASE("overlap of two views of one tensor equals brute force") {
  Random random(1);
  int overlapping = 0;
  for (int round = 0; round < 5000; ++round) {
    const Layout tensor = random_tensor(random);
    const Layout a = random_view(random, tensor);
    const Layout b = random_view(random, tensor);
    const int size = 1 << between(random, 0, 3);
    const bool expected = meet(bytes(a, 1), bytes(b, 1));
    CAPTURE(round);
    REQUIRE(footprint(a, size).overlaps(footprint(b, size)) == expected);
    REQUIRE_FALSE(footprint(a, size).overlaps_itself());
    overlapping += expected ? 1 : 0;
  }
  CHECK(overlapping > 1000);
  CHECK(overlapping < 4000);
}

TEST_CASE("with any strides and element sizes, no overlap is missed and no cover is invented") {
  Random random(2);
  for (int round = 0; round < 5000; ++round) {
    const Layout a = random_strides(random);
    const Layout b = random_strides(random);
    const int size_a = 1 << between(random, 0, 2);
    const int size_b = 1 << between(random, 0, 2);
    const auto bytes_a = bytes(a, size_a);
    const auto bytes_b = bytes(b, size_b);
    CAPTURE(round);
    REQUIRE(footprint(a, size_a).overlaps(footprint(b, size_b)) == meet(bytes_a, bytes_b));
    if (std::ssize(bytes_a) < a.size() * size_a) REQUIRE(footprint(a, size_a).overlaps_itself());
    if (footprint(a, size_a).covers(footprint(b, size_b))) REQUIRE(std::ranges::includes(bytes_a, bytes_b));
  }
}

TEST_CASE("overlap of slices stays exact where there are too many elements to search") {
  Random random(3);
  for (int round = 0; round < 2000; ++round) {
    Numbers shape(between(random, 2, 6));
    for (std::int64_t& extent : shape) extent = between(random, 20, std::int64_t{1} << (48 / shape.size()));
    Layout a = Layout::row_major(shape);
    Layout b = a;
    // Two slices meet if their positions meet along every axis.
    bool expected = true;
    for (int axis = 0; axis < a.rank; ++axis) {
      const std::int64_t begin_a = between(random, 0, 5);
      const std::int64_t begin_b = between(random, 0, 5);
      const std::int64_t step_a = between(random, 1, 7);
      const std::int64_t step_b = between(random, 1, 7);
      a = a.slice(axis, begin_a, shape[axis], step_a);
      b = b.slice(axis, begin_b, shape[axis], step_b);
      bool shared = false;
      for (std::int64_t i = begin_a; i < std::min<std::int64_t>(shape[axis], 100); i += step_a) {
        shared = shared || (i >= begin_b && (i - begin_b) % step_b == 0);
      }
      expected = expected && shared;
    }
    CAPTURE(round);
    REQUIRE(footprint(randomly_permuted(random, a), 4).overlaps(footprint(b, 4)) == expected);
  }
}

TEST_CASE("a reshape keeps every element in its place, or is refused") {
  Random random(4);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    const Layout view = random_view(random, random_tensor(random));
    Numbers shape(between(random, 1, 4), 1);
    for (std::int64_t rest = view.size(), factor = 2; rest > 1;) {
      if (rest % factor == 0) {
        shape[between(random, 0, std::ssize(shape) - 1)] *= factor;
        rest /= factor;
      } else {
        ++factor;
      }
    }
    CAPTURE(round);
    REQUIRE(offsets(view.reshape(view.shape())) == offsets(view));
    Layout reshaped;
    try {
      reshaped = view.reshape(shape);
    } catch (const std::runtime_error&) {
      continue;
    }
    REQUIRE(offsets(reshaped) == offsets(view));
    ++accepted;
  }
  CHECK(accepted > 1000);
}

}  // namespace
}  // namespace safetile::detail
