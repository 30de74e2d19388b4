#include <span>

#include "tests/runtime/gate.hpp"
#include "tests/runtime/gpu/planned_device.hpp"
#include "tests/runtime/random_pipeline.hpp"

namespace safetile::testing {
namespace {

void double_each(std::span<int> z, std::span<const int> x) {
  for (std::size_t i = 0; i < z.size(); ++i) z[i] += 2 * x[i];
}

int events_for(Op<> operation) {
  fake_gpu().sync();
  const int before = fake_driver().events_recorded;
  std::move(operation).async();
  return fake_driver().events_recorded - before;
}

TEST_CASE("branches and transfers record the events that their data needs, and no others") {
  const Device device = fake_gpu();
  auto x = zeros<int>(device, {4});
  auto y = zeros<int>(device, {4});
  auto z = zeros<int>(device, {4});
  auto in = pinned<int>(device, {4});
  auto out = pinned<int>(device, {4});
  CHECK(events_for(when_all(fill(x, 1), fill(y, 2).then(copy(z, y)))) == 0);
  CHECK(events_for(when_all(fill(x, 1), fill(y, 2)).then(copy(z, y)).then(copy(x, y))) == 1);
  CHECK(events_for(fill(z, 3).then(when_all(copy(x, z), copy(y, z)))) == 1);
  CHECK(events_for(copy(x, in).then(fill(y, 4)).then(copy(out, z))) == 0);
  CHECK(events_for(copy(x, in).then(copy(z, x)).then(copy(out, z))) == 2);
  CHECK(events_for(copy(x, in).then(copy(z, x)).then(copy(out, z)).on(Stream(device))) == 0);
  CHECK(events_for(fill(x, 5).then(on_host(double_each, partition(z), x))) == 0);
  CHECK(z.to_host() == Ints(4, 10));
}

TEST_CASE("a host stage moves each argument once, and moves back only what is writable") {
  const auto x = from_host(fake_gpu(), counting(100));
  auto z = x.clone();
  auto buffer = pinned<int>(fake_gpu(), {100});
  const auto bytes_copied_by = [](Op<> operation) {
    const std::size_t before = fake_driver().copies.size();
    std::move(operation).sync();
    return std::vector(fake_driver().copies.begin() + static_cast<std::ptrdiff_t>(before), fake_driver().copies.end());
  };
  using Sizes = std::vector<std::size_t>;
  CHECK(bytes_copied_by(on_host(double_each, partition(z.slice(0, 10, 20)), x)) == Sizes{40, 400, 40});
  CHECK(bytes_copied_by(on_host(double_each, partition(buffer), x)) == Sizes{400});
  CHECK(bytes_copied_by(on_host(set, partition(z.slice(0, 0, 8)), 1)) == Sizes{32});
  CHECK(bytes_copied_by(copy(buffer.slice(0, 0, 2), buffer.slice(0, 2, 4))).empty());
  CHECK(buffer.slice(0, 0, 3).to_host() == Ints{4, 6, 4});
  CHECK(z.slice(0, 7, 12).to_host() == Ints{1, 8, 9, 10, 13});
}

TEST_CASE("pageable memory never reaches the driver, and pinned blocks are reused") {
  const Ints values = counting(2'500'001);
  const Device device = fake_gpu();
  const auto round_trip = [&] { return from_host(device, values).to_host() == values; };
  CHECK(round_trip());
  const int blocks = fake_driver().pinned_blocks;
  CHECK(round_trip());
  CHECK(fake_driver().pinned_blocks == blocks);
  CHECK(fake_driver().pageable_copies == 0);
}

TEST_CASE("a step that the driver turns away fails its future and its dependants") {
  const auto x = zeros<int>(fake_gpu(), {4});
  auto y = x.clone();
  auto z = x.clone();
  fake_driver().next_copy = out_of_memory;
  auto future = copy(y, x).then(on_host(double_each, partition(z), y)).async();
  CHECK_REFUSED(future.get(), DeviceError, vendor().api + " could not copy a tensor");
  CHECK_THROWS_AS(z.to_host(), DeviceError);
  CHECK(x.to_host() == Ints(4, 0));
}

TEST_CASE("a host stage that a lost device never calls hangs nobody") {
  auto z = zeros<int>(fake_gpu(), {4});
  auto future = on_host(double_each, partition(z), z.clone()).async();
  fake_driver().lost = illegal_address;
  CHECK_REFUSED(future.get(), DeviceError, vendor().api + " could not finish the queued work");
  CHECK_THROWS_AS(z.to_host(), DeviceError);
  fake_driver().lost = ok;
}

TEST_CASE("a copy to a GPU waits in its stream, and not in the caller") {
  Gate gate;
  auto x = zeros<int>(gate.device(), {4});
  auto z = zeros<int>(fake_gpu(), {4});
  gate.hold();
  auto future = launch(set, partition(x), 7).then(copy(z, x)).async();
  CHECK_FALSE(future.is_ready());
  gate.open();
  CHECK(z.to_host() == Ints(4, 7));
  CHECK(fake_driver().pageable_copies == 0);
}

TEST_CASE("a copy from a GPU arrives, or fails if the GPU is lost") {
  const auto x = full<int>(fake_gpu(), {4}, 7);
  auto z = zeros<int>(Device::reference(), {4});
  copy(z, x).sync();
  CHECK(z.to_host() == Ints(4, 7));
  fake_gpu().sync();

  fake_driver().lost = illegal_address;
  CHECK_REFUSED(copy(z, x).sync(), DeviceError, vendor().api + " could not finish the queued work");
  CHECK_THROWS_AS(z.to_host(), DeviceError);
  fake_driver().lost = ok;
}

TEST_CASE("random pipelines are right on streams that run only when they must") {
  World world(fake_gpu());
  PipelineGenerator generator(7, fake_gpu(), false);
  for (int turn = 0; turn < 2000; ++turn) generator.take_turn(world);
  for (int tensor = 0; tensor < World::tensor_count; ++tensor)
    CHECK(world.tensors[tensor].to_host() == world.expected[tensor]);
}

}  // namespace
}  // namespace safetile::testing
