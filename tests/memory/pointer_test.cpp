// Raw pointers and borrowed memory, and what the reference finds in their misuse.
#include <safetile/unsafe.hpp>

#include "runtime/storage.hpp"
#include "tests/memory/access.hpp"

namespace safetile::test {
namespace {

using unsafe::Pointer;
using unsafe::pointer;

constexpr int move_line = __LINE__ + 3;
const Kernel move{"move", [](Pointer<int> to, Pointer<int> from, Index stride, Index shift) {
  const auto at = program_id(0) * stride + iota<4>();
  const auto values = from.load(at + shift);
  to.store(at, values);
}};

template <int Rank>
int* address_of(Tensor<int, Rank>& tensor) {
  return reinterpret_cast<int*>(detail::address_of(detail::Access::data(tensor)));
}

TEST_CASE("a pointer loads, stores and updates atomically at any offset", "[sanitize]") {
  static const Kernel kernel{"reverse", [](Pointer<float> z, Pointer<float> x, Pointer<int> count, Index n) {
    const auto at = program_id(0) * 48 + iota<48>();
    z.store(n - 1 - at, x.load(at, mask(at < n - 1), pad(-1)) + x.load(1), mask(at < n));
    atomic_add(count, {at % 2}, 1, mask(at < n));
  }};
  ON_EACH_DEVICE(device);
  Placed<float> z(device, 1, 101, Layout::unaligned);
  auto count = zeros<int>(device, {2});
  // The input is a temporary, which the operation keeps alive.
  auto op =
      launch(kernel, pointer(z.row()), pointer(Placed<float>(device, numbered(1, 101)).row()), pointer(count), 101);
  const auto pending = std::move(op).grid({3}).on(Stream(device)).async();
  CHECK_HOLDS(z, generate(1, 101, [](auto, auto i) { return i == 0 ? 0 : 101 - i; }));
  CHECK(count.to_host() == std::vector{51, 50});
}

TEST_CASE("pointers may overlap, and one program's accesses through them keep their order") {
  static const Kernel kernel{"aliased", [](Pointer<int> p, Pointer<int> q, Ref<int, dyn> same) {
    const auto at = iota<200>();
    p.store(at, cast<int>(at) + same.at(200));
    p.store(at, q.load(199 - at));
  }};
  ON_EACH_DEVICE(device);
  Placed<int> z(device, filled(1, 201, 5));
  launch(kernel, pointer(z.row()), pointer(z.row()), z.row()).grid({1}).sync();
  CHECK_HOLDS(z, generate(1, 201, [](auto, auto i) { return i == 200 ? 5 : 204 - i; }));
}

TEST_CASE("a bare address and a borrowed view reach foreign memory, and never free it", "[sanitize]") {
  static const Kernel twice{"twice", [](Mut<int, 2, 2> z, Ref<int, dyn, dyn> x) { z.store(2 * x.load_like(z)); }};
  ON_EACH_DEVICE(device);
  auto owner = from_host(device, std::vector{1, 2, 3, 4, 0, 0, 0, 0});
  int* const data = address_of(owner);
  launch(move, pointer(device, data + 4), pointer(device, data), 4, 0).grid({1}).sync();
  const auto source = unsafe::borrow(device, static_cast<const int*>(data) + 4, {2, 2}, {1, 2});
  launch(twice, partition(unsafe::borrow(device, data, {2, 2})), source).sync();
  CHECK(source.to_host() == std::vector{1, 3, 2, 4});
  CHECK(owner.to_host() == std::vector{2, 6, 4, 8, 1, 2, 3, 4});
  CHECK_FAILS(launch(twice, partition(unsafe::borrow(device, data + 1, {2, 2})), source).sync(), OwnershipError,
              ContainsSubstring("overlaps argument 1"));
}

TEST_CASE("borrow refuses an address or strides that cannot be") {
  const Device device = Device::reference();
  std::array<int, 4> data{};
  CHECK_FAILS(unsafe::borrow(device, static_cast<int*>(nullptr), {1}), OwnershipError, ContainsSubstring("not null"));
  CHECK_FAILS(unsafe::borrow(device, data.data(), {2}, {-1}), ShapeError, ContainsSubstring("no negative stride"));
  CHECK_FAILS(unsafe::borrow(device, data.data(), {3}, {largest}), ShapeError, ContainsSubstring("2^62"));
  CHECK(unsafe::borrow(device, static_cast<int*>(nullptr), {0}).to_host().empty());
}

TEST_CASE("the reference reports a race with both lines and both programs") {
  auto z = zeros<int>(Device::reference(), {12});
  auto x = zeros<int>(Device::reference(), {12});
  const std::string load = at_line(__FILE__, move_line);
  const std::string store = at_line(__FILE__, move_line + 1);
  SECTION("two writes") {
    CHECK_FAILS(launch(move, pointer(z), pointer(x), 3, 0).grid({2}).sync(), KernelError,
                ContainsSubstring(store + ": a data race: program (1) writes argument 0 (Pointer<i32>) here") &&
                    ContainsSubstring("program (0) writes argument 0 (Pointer<i32>) at " + store));
  }
  SECTION("a read, and then a write") {
    CHECK_FAILS(launch(move, pointer(z), pointer(z), 4, 1).grid({2}).sync(), KernelError,
                ContainsSubstring(store + ": a data race: program (1) writes") &&
                    ContainsSubstring("program (0) reads argument 1 (Pointer<i32>) at " + load));
  }
  SECTION("a write, and then a read") {
    CHECK_FAILS(launch(move, pointer(z.slice(0, 1, 12)), pointer(z), 4, 0).grid({2}).sync(), KernelError,
                ContainsSubstring(load + ": a data race: program (1) reads") && ContainsSubstring("at " + store));
  }
  SECTION("none, if each program keeps to its own elements") {
    launch(move, pointer(z), pointer(z), 4, 0).grid({3}).sync();
  }
}

TEST_CASE("the reference reports a pointer that races with a safe argument or an atomic") {
  static const Kernel with_ref{"with_ref", [](Pointer<int> p, Ref<int, 4> x) { p.store(iota<4>(), x.load()); }};
  static const Kernel with_atomic{"with_atomic", [](Pointer<int> p) { atomic_add(p, {0}, p.load(0), all); }};
  auto z = zeros<int>(Device::reference(), {4});
  CHECK_FAILS(launch(with_ref, pointer(z), z).grid({1}).sync(), KernelError,
              ContainsSubstring("reads argument 1 (Ref<i32, 4>)") && ContainsSubstring("use only one of them"));
  auto counter = zeros<int>(Device::reference(), {1});
  CHECK_FAILS(launch(with_atomic, pointer(counter)).grid({1, 2}).sync(), KernelError,
              ContainsSubstring("program (0, 1) reads") && ContainsSubstring("program (0, 0) atomically writes"));
}

TEST_CASE("the reference reports an offset outside the tensor behind a pointer") {
  for (const int shift : {-1, 1}) {
    auto z = zeros<int>(Device::reference(), {8});
    CHECK_FAILS(launch(move, pointer(z.slice(0, 0, 4)), pointer(z.slice(0, 4, 8)), 4, shift).grid({1}).sync(),
                KernelError,
                ContainsSubstring(at_line(__FILE__, move_line)) &&
                    ContainsSubstring("at offset " + std::to_string(shift < 0 ? -1 : 4) + ", outside its 4 elements"));
  }
}

}  // namespace
}  // namespace safetile::test
