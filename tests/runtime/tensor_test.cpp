#include <catch2/catch_template_test_macros.hpp>

#include <list>

#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

TEMPLATE_TEST_CASE("fills, transfers and strided copies keep each element", "", bool, std::int8_t, bf16, float,
                   double) {
  using Values = std::vector<TestType>;
  const Device device = Device::best();
  CHECK(zeros<TestType>(device, {3}).to_host() == Values(3, 0));
  CHECK(full<TestType>(device, {2, 3}, static_cast<TestType>(-3)).to_host() == Values(6, static_cast<TestType>(-3)));
  const auto matrix = from_host(device, Values{1, 0, 0, 1, 1, 0}, {2, 3});
  CHECK(matrix.to_host() == Values{1, 0, 0, 1, 1, 0});
  CHECK(matrix.transpose().to_host() == Values{1, 1, 0, 1, 0, 0});
  CHECK(matrix.transpose().clone().to(Device::reference()).to(device).to_host() == Values{1, 1, 0, 1, 0, 0});
}

TEST_CASE("from_host takes any range, and shapes take any integers") {
  const Device device = Device::best();
  const int array[] = {1, 2, 3};
  CHECK(from_host(device, array).to_host() == Ints{1, 2, 3});
  const auto column = from_host(device, std::list{1, 2, 3}, {std::size(array), 1});
  CHECK(column.to_host() == Ints{1, 2, 3});
  CHECK(zeros<float>(device, column.shape()).shape() == std::array<std::int64_t, 2>{3, 1});
  CHECK(from_host(device, Ints{7}, {}).to_host() == Ints{7});
  CHECK(full<int>(device, {}, 7).clone().to_host() == Ints{7});
}

TEST_CASE("an empty tensor is made, viewed and copied like any other") {
  const auto empty = zeros<int>(Device::best(), {3, 0});
  CHECK(empty.transpose().clone().to(Device::reference()).reshape({0}).to_host().empty());
  CHECK(from_host(Device::best(), Ints{}).size() == 0);
}

TEST_CASE("views select the elements that NumPy's would") {
  const auto t = from_host(Device::best(), counting(24), {2, 3, 4});
  CHECK(t.slice(0, 1, 2).slice(2, 1, 4, 2).to_host() == Ints{13, 15, 17, 19, 21, 23});
  CHECK(t.permute({2, 0, 1}).slice(0, 3, 4).to_host() == Ints{3, 7, 11, 15, 19, 23});
  CHECK(t.slice(2, 0, 1).reshape({3, 2}).transpose().to_host() == Ints{0, 8, 16, 4, 12, 20});
  CHECK(t.reshape({24, 1}).slice(0, 1, 3).broadcast_to({2, 2, 2}).to_host() == Ints{1, 1, 2, 2, 1, 1, 2, 2});
  CHECK(t.slice(1, 1, 3, INT64_MAX).extent(1) == 1);
  STATIC_CHECK(std::is_same_v<decltype(t.transpose()), View<const int, 3>>);
}

TEST_CASE("a view keeps its storage alive, and a clone has its own") {
  const View<int, 1> view = from_host(Device::reference(), counting(4)).slice(0, 1, 3);
  const auto copy = view.clone();
  launch(increment, partition(view)).sync();
  CHECK(view.to_host() == Ints{2, 3});
  CHECK(copy.to_host() == Ints{1, 2});
}

TEST_CASE("a shape or view that cannot be is refused with the rule") {
  const Device device = Device::best();
  const auto t = zeros<int>(device, {2, 3});
  CHECK_REFUSED(t.slice(1, 1, 4), ShapeError, "slice(1, 1, 4, 1) of shape [2, 3]", "end <= 3");
  CHECK_REFUSED(t.slice(1, 0, 3, 0), ShapeError, "step >= 1");
  CHECK_REFUSED(t.slice(2, 0, 1), ShapeError, "no axis 2");
  CHECK_REFUSED(t.permute({0, 0}), ShapeError, "each axis once");
  CHECK_REFUSED(t.reshape({5}), ShapeError, "[2, 3] to [5]", "number of elements");
  CHECK_REFUSED(t.transpose().reshape({6}), ShapeError, "would need a copy", "clone()");
  CHECK_REFUSED(t.broadcast_to({4, 3}), ShapeError, "[2, 3] to [4, 3]");
  CHECK_REFUSED(t.broadcast_to({3}), ShapeError, "[2, 3] to [3]");
  CHECK_REFUSED(from_host(device, counting(5), {2, 3}), ShapeError, "given 5 elements", "[2, 3] has 6");
  CHECK_REFUSED(zeros<int>(device, {-1}), ShapeError, "negative");
  CHECK_REFUSED(zeros<int>(device, {(1LL << 62) + 1, 0}), ShapeError, "2^62");
  CHECK_REFUSED(zeros<double>(device, {1LL << 61}), ShapeError, "2^62 bytes");
}

TEST_CASE("stats count transfers") {
  const auto before = stats().transfers;
  from_host(Device::best(), counting(4)).clone().to_host();
  CHECK(stats().transfers == before + 2);
}

}  // namespace
}  // namespace safetile::testing
