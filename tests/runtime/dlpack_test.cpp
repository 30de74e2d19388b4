#include <safetile/dlpack.hpp>
#include <safetile/unsafe.hpp>

#include <algorithm>
#include <atomic>
#include <optional>
#include <random>
#include <thread>

#include "tests/runtime/gate.hpp"

namespace safetile::testing {
namespace {

namespace dlpack = detail::dlpack;

/// Another library's line of ints. Its deleter scribbles on them.
class Foreign {
 public:
  explicit Foreign(Ints values) : values_(std::move(values)), extent_(std::ssize(values_)) {
    header.tensor = {.data = values_.data(), .rank = 1, .type = {0, 32}, .shape = &extent_};
    header.context = this;
    header.deleter = [](dlpack::Versioned* self) {
      auto& owner = *static_cast<Foreign*>(self->context);
      std::ranges::fill(owner.values_, -1);
      ++owner.deletions;
    };
  }

  DLManagedTensorVersioned* managed() { return reinterpret_cast<DLManagedTensorVersioned*>(&header); }
  const Ints& values() const { return values_; }
  void wait_for_deleter() const {
    while (deletions == 0) std::this_thread::yield();
  }

  dlpack::Versioned header{};
  std::atomic<int> deletions{0};

 private:
  Ints values_;
  std::int64_t extent_;
};

dlpack::Versioned& header_of(DLManagedTensorVersioned* managed) {
  return *reinterpret_cast<dlpack::Versioned*>(managed);
}

TEST_CASE("an import is the other library's own memory, and is given back once") {
  Foreign line(counting(6));
  {
    const auto x = from_dlpack<int, 1>(line.managed());
    launch(increment, partition(x.slice(0, 1, 6, 2))).sync();
    CHECK(line.values() == Ints{0, 2, 2, 4, 4, 6});
    CHECK(line.deletions == 0);
  }
  CHECK(line.deletions == 1);
}

TEST_CASE("an import follows the strides and the byte offset") {
  Foreign line(counting(12));
  std::array<std::int64_t, 3> shape{2, 1, 3};
  std::array<std::int64_t, 3> strides{1, -7, 4};
  line.header.tensor.rank = 3;
  line.header.tensor.shape = shape.data();
  line.header.tensor.strides = strides.data();
  line.header.tensor.byte_offset = 8;
  CHECK(from_dlpack<const int, 3>(line.managed()).to_host() == Ints{2, 6, 10, 3, 7, 11});
}

TEST_CASE("an import lives until its work has ended") {
  Foreign line(counting(4));
  Gate gate;
  auto z = zeros<int>(gate.device(), {4});
  gate.hold();
  {
    const auto x = from_dlpack<const int, 1>(line.managed(), gate.device());
    launch(add, partition(z), x, x).async();
  }
  CHECK(line.deletions == 0);
  gate.open();
  CHECK(z.to_host() == Ints{0, 2, 4, 6});
  line.wait_for_deleter();
  CHECK(line.deletions == 1);
}

TEST_CASE("adopted memory lives until its work on every stream has ended") {
  Gate gate;
  const Stream held(gate.device());
  auto early = zeros<int>(gate.device(), {1});
  auto late = zeros<int>(gate.device(), {1});
  auto memory = std::make_shared<int>(21);
  const std::weak_ptr<int> watcher = memory;
  gate.hold(held);
  {
    const auto x = unsafe::adopt(gate.device(), std::move(memory), {1});
    launch(add, partition(late), x, x).on(held).async();
    launch(add, partition(early), x, x).async();
  }
  CHECK(early.to_host() == Ints{42});
  CHECK_FALSE(watcher.expired());
  gate.open();
  CHECK(late.to_host() == Ints{42});
  while (!watcher.expired()) std::this_thread::yield();
}

TEST_CASE("an import that is refused stays the caller's") {
  Foreign line(counting(4));
  dlpack::Tensor& tensor = line.header.tensor;
  std::int64_t backwards = -1;
  SECTION("read-only") {
    line.header.flags = dlpack::read_only;
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed())), OwnershipError, "read-only", "const element type");
  }
  SECTION("type and rank") {
    CHECK_REFUSED((from_dlpack<float, 1>(line.managed())), ShapeError, "holds i32 in 1 axes, and not f32 in 1");
    CHECK_REFUSED((from_dlpack<int, 2>(line.managed())), ShapeError, "and not i32 in 2");
    tensor.type = {5, 64};
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed())), ShapeError, "type 5 of 64 bits");
  }
  SECTION("a later version") {
    line.header.version = {2, 0};
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed())), Error, "DLPack 2.0");
  }
  SECTION("another device") {
    tensor.device = {dlpack::Place::cuda, 3};
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed(), Device::reference())), DeviceError, "on cuda:3", "reference");
    tensor.device = {static_cast<dlpack::Place>(8)};
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed())), DeviceError, "device type 8");
  }
  SECTION("its place") {
    tensor.strides = &backwards;
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed())), ShapeError, "negative stride");
    tensor.strides = nullptr;
    tensor.byte_offset = 1;
    CHECK_REFUSED((from_dlpack<int, 1>(line.managed())), OwnershipError, "aligned to 4 bytes");
    CHECK_REFUSED((from_dlpack<int, 1>(static_cast<DLManagedTensor*>(nullptr))), OwnershipError, "null");
  }
  CHECK(line.deletions == 0);
}

TEST_CASE("two imports of one memory overlap within a launch and among branches") {
  Foreign first(counting(8));
  Foreign second(Ints(8));
  second.header.tensor.data = first.header.tensor.data;
  const auto x = from_dlpack<int, 1>(first.managed());
  const auto y = from_dlpack<int, 1>(second.managed());
  CHECK_REFUSED(launch(add, partition(x), y, y).sync(), OwnershipError, "overlaps argument 1");
  CHECK_REFUSED(when_all(launch(increment, partition(x)), launch(increment, partition(y))).sync(), OwnershipError,
                "branch 0 writes");
  launch(add, partition(x.slice(0, 0, 4)), y.slice(0, 4, 8), y.slice(0, 4, 8)).sync();
  CHECK(y.to_host() == Ints{8, 10, 12, 14, 4, 5, 6, 7});
}

TEST_CASE("work on memory that is named anew follows the work on its old names, even dropped ones") {
  Ints memory(12);
  Gate gate;
  const Stream held(gate.device());
  const auto part = [&](int begin, int end) { return unsafe::borrow(gate.device(), &memory[begin], {end - begin}); };
  gate.hold(held);
  launch(set, partition(part(0, 4)), 5).on(held).async();
  launch(set, partition(part(8, 12)), 1).sync();
  auto overlapping = launch(increment, partition(part(2, 10))).async();
  CHECK_FALSE(overlapping.is_ready());
  gate.open();
  overlapping.get();
  CHECK(memory == Ints{5, 5, 6, 6, 1, 1, 1, 1, 2, 2, 1, 1});
}

TEST_CASE("a view that an external call borrows for later is ordered with the memory's other names") {
  Ints memory(4);
  Gate gate;
  const Stream held(gate.device());
  const auto name = [&] { return unsafe::borrow(gate.device(), memory.data(), {4}); };
  std::optional<View<int, 1>> later;
  unsafe::external("borrow", [&](void* /*stream*/) { later = name(); }).on(held).sync();
  gate.hold(held);
  launch(set, partition(name()), 5).on(held).async();
  auto overlapping = launch(increment, partition(later.value())).async();
  CHECK_FALSE(overlapping.is_ready());
  gate.open();
  overlapping.get();
  CHECK(memory == Ints(4, 6));
}

TEST_CASE("random launches on overlapping borrows, on several streams, give what one thread would") {
  constexpr int size = 600;
  Ints memory = counting(size);
  Ints expected = memory;
  const Device device = Device::reference();
  const std::array streams{Stream(device), Stream(device), Stream(device)};
  const Kernel mix{"mix", [](Mut<int, 4> z, Ref<int, dyn> x) { z.store((z.load() * 3 + x.load_like(z)) % 1009); }};
  std::mt19937 random(7);
  for (int step = 0; step < 1500; ++step) {
    const int length = 1 + static_cast<int>(random() % 6);
    const int to = static_cast<int>(random() % (size - length));
    const int from = static_cast<int>(random() % (size - length));
    if (std::abs(to - from) < length) continue;
    launch(mix, partition(unsafe::borrow(device, &memory[to], {length})),
           unsafe::borrow(device, &memory[from], {length}))
        .on(streams[random() % streams.size()])
        .async();
    for (int i = 0; i < length; ++i) expected[to + i] = (expected[to + i] * 3 + expected[from + i]) % 1009;
  }
  device.sync();
  CHECK(memory == expected);
}

TEST_CASE("poison shows through every name of some memory, and ends with the last") {
  Ints memory(4);
  const Device device = Device::reference();
  const auto name = [&] { return unsafe::borrow(device, memory.data(), {4}); };
  {
    const auto other = name();
    CHECK_THROWS_AS(launch(pick, partition(name()), zeros<int>(device, {1}), 9).sync(), KernelError);
    CHECK_REFUSED(other.to_host(), KernelError, "poisoned");
  }
  std::ranges::fill(memory, 3);
  CHECK(name().to_host() == Ints(4, 3));
}

TEST_CASE("an export describes the view, waits for its work, and keeps its memory") {
  DLManagedTensorVersioned* managed = nullptr;
  {
    auto x = from_host(Device::reference(), counting(12), {3, 4});
    launch(increment, partition(x.reshape({12}))).async();
    managed = to_dlpack(x.slice(1, 1, 4, 2).transpose());
  }
  dlpack::Versioned& header = header_of(managed);
  const dlpack::Tensor& tensor = header.tensor;
  CHECK((header.version.major == 1 && header.flags == 0 && tensor.rank == 2));
  CHECK((tensor.device == dlpack::Device{} && tensor.type == dlpack::Type{0, 32, 1}));
  CHECK(std::vector(tensor.shape, tensor.shape + 2) == std::vector<std::int64_t>{2, 3});
  CHECK(std::vector(tensor.strides, tensor.strides + 2) == std::vector<std::int64_t>{2, 4});
  CHECK(static_cast<const int*>(tensor.data)[2 + 2 * 4] == 12);
  header.deleter(&header);
}

TEST_CASE("a const tensor is exported read-only, and one that is poisoned or moved from is not exported") {
  const Device device = Device::reference();
  const auto fixed = zeros<int>(device, {4});
  DLManagedTensorVersioned* const managed = to_dlpack(fixed);
  CHECK_REFUSED((from_dlpack<int, 1>(managed, device)), OwnershipError, "read-only");
  CHECK(from_dlpack<const int, 1>(managed, device).to_host() == Ints(4));

  auto z = zeros<int>(device, {4});
  CHECK_THROWS_AS(launch(pick, partition(z), fixed, 9).sync(), KernelError);
  CHECK_REFUSED(to_dlpack(z), KernelError, "poisoned");
  const Gate other;
  CHECK_REFUSED(to_dlpack(fixed, Stream(other.device())), DeviceError, "on reference", "stream is on gated");
  const auto taken = std::move(z);
  CHECK_REFUSED(to_dlpack(z), OwnershipError, "moved from");  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a tensor that comes back through DLPack is ordered with the original") {
  Gate gate;
  const Stream held(gate.device());
  auto x = zeros<int>(gate.device(), {4});
  const auto alias = from_dlpack<int, 1>(to_unversioned_dlpack(x), gate.device());
  gate.hold(held);
  launch(set, partition(x), 5).on(held).async();
  auto later = launch(increment, partition(alias)).async();
  CHECK_FALSE(later.is_ready());
  gate.open();
  CHECK(x.to_host() == Ints(4, 6));
}

TEST_CASE("a temporary that has been exported is zeros, and is not fused away") {
  const Device device = Device::reference();
  auto scratch = temporary<int>(device, {4});
  auto z = zeros<int>(device, {4});
  dlpack::Versioned& header = header_of(to_dlpack(scratch));
  const std::span seen(static_cast<const int*>(header.tensor.data), 4);
  CHECK(std::ranges::count(seen, 0) == 4);
  fuse(launch(set, partition(scratch), 2).then(launch(add, partition(z), scratch, scratch))).sync();
  CHECK(std::ranges::count(seen, 2) == 4);
  header.deleter(&header);
}

}  // namespace
}  // namespace safetile::testing
