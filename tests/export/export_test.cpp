#include <sys/stat.h>
#include <unistd.h>
#include <safetile/kernels/softmax.hpp>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "jit/export/format.hpp"
#include "tests/amd/compiler.hpp"
#include "tests/export/kernels.hpp"
#include "tests/support/captured_stderr.hpp"
#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

namespace fs = std::filesystem;

/// A file's name, which is free again afterwards.
struct Scratch {
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string read() const {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
  }
  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  const fs::path path = fs::temp_directory_path() / ("safetile export " + std::to_string(getpid()));
};

KernelFile round_trip(const KernelExport& exported) {
  const Scratch file;
  exported.save(file.path);
  return load_kernels(file.path);
}

template <class Kernel>
KernelFile file_with(const Kernel& kernel, const std::string& target = "cpu") {
  KernelExport exported({target});
  exported.add(kernel);
  return round_trip(exported);
}

/// How many binaries `work` compiles.
std::int64_t compiles_in(const std::function<void()>& work) {
  const std::int64_t before = stats().compiles;
  work();
  return stats().compiles - before;
}

TEST_CASE("a loaded kernel keeps every check, with its own lines and messages") {
  const auto kernel = load_scaled(file_with(scaled));
  const auto x = full<float>(Device::cpu(), {300}, 2);
  auto z = zeros<float>(Device::cpu(), {300});
  CHECK(compiles_in([&] { launch(kernel, partition(z), x, 3, 299).sync(); }) == 0);
  CHECK(z.to_host() == std::vector<float>(300, 8));
  CHECK_REFUSED(launch(kernel, partition(z), z, 3, 0).sync(), OwnershipError, "kernel 'scaled'", "overlaps argument 1");
  CHECK_REFUSED(launch(kernel, partition(z), x, -3, 0).sync(), ShapeError, "kernels.hpp:", "must be positive");
  CHECK_REFUSED(launch(kernel, partition(z), x.slice(0, 0, 9), 3, 0).sync(), ShapeError, "kernel 'scaled'");
  CHECK_REFUSED(launch(kernel, partition(z), x, 3, 300).sync(), KernelError, "kernels.hpp:");
  CHECK_REFUSED(z.to_host(), KernelError, "poisoned");
  // It overwrites all of `z`, and the file knows that.
  const auto copy_of_kernel = kernel;  // NOLINT(performance-unnecessary-copy-initialization): the copy is the test.
  launch(copy_of_kernel, partition(z), x, 1, 0).sync();
  CHECK(z.to_host() == std::vector<float>(300, 4));
}

TEST_CASE("a kernel, signature, target, partition or option that the file lacks is refused with the reason") {
  const KernelFile file = file_with(scaled, "x86-64");
  CHECK(file.targets() == std::vector<std::string>{"x86-64"});
  CHECK(file.signatures() ==
        std::vector<std::string>{"scaled(Mut<f32, 256>, Ref<f32, dyn>, Scalar<f32>, Scalar<i64>)"});
  CHECK_REFUSED(load_product(file), FileError, "no kernel 'product'; it has: scaled");
  CHECK_REFUSED((file.kernel<Mut<float, 128>>("scaled")), FileError, "no kernel scaled(Mut<f32, 128>)",
                "Mut<f32, 256>");

  const auto kernel = load_scaled(file);
  const auto on = [&](const Device& device, const auto& cut) {
    return launch(kernel, cut(partition(zeros<float>(device, {600}).view())), zeros<float>(device, {600}), 1, 0);
  };
  const auto plain = [](auto cut) { return cut; };
  CHECK_REFUSED(on(Device::reference(), plain).sync(), CompileError, "only for x86-64", "reference runs no exported");
  CHECK_REFUSED(on(Device::cpu(), [](auto cut) { return std::move(cut).cyclic(0); }).sync(), CompileError,
                "this kind of partition", "export a launch like this one");
  CHECK_REFUSED(on(Device::cpu(), plain).with({.stages = 3}).sync(), CompileError, "these Options");
  CHECK_REFUSED(on(Device::cpu(), [](auto cut) { return std::move(cut).window(0, 0, 600); }).sync(), CompileError,
                "loaded by name", "window");
  CHECK_REFUSED(compile(kernel, "cpu"), CompileError, "loaded by name");
  CHECK_REFUSED(KernelExport({"cpu"}).add(kernel), CompileError, "loaded by name");
  CHECK_REFUSED(KernelExport({"sm_70"}), CompileError, "no target 'sm_70'");
  CHECK_REFUSED(KernelExport(std::vector<std::string>()), CompileError, "no target");
}

TEST_CASE("loaded kernels run unfused inside st::fuse") {
  const auto kernel = load_scaled(file_with(scaled));
  const auto x = full<float>(Device::cpu(), {300}, 1);
  auto y = temporary<float>(Device::cpu(), {300});
  auto z = zeros<float>(Device::cpu(), {300});
  fuse(launch(kernel, partition(y), x, 2, 0).then(launch(kernel, partition(z), y, 2, 0))).sync();
  CHECK(z.to_host() == std::vector<float>(300, 9));
}

TEST_CASE("two kernels of one name and signature are told apart by their source, or by new names") {
  const auto body = [](Mut<int, 4> z, int value) { z.store(value); };
  const Kernel one{"constant", body, 1};
  const Kernel two{"constant", body, 2};
  KernelExport exported({"cpu"});
  exported.add(one);
  exported.add(two);
  exported.add("second", two);
  const KernelFile file = round_trip(exported);
  CHECK_REFUSED((file.kernel<Mut<int, 4>>("constant")), FileError, "2 different kernels", "a name of its own");
  auto z = zeros<int>(Device::cpu(), {4});
  launch(file.kernel<Mut<int, 4>>("second"), partition(z)).sync();
  CHECK(z.to_host() == Ints(4, 2));
  CHECK(compiles_in([&] { launch(one, partition(z)).sync(); }) == 0);
  CHECK(z.to_host() == Ints(4, 1));

  const Kernel edited{"constant", body, 3};
  CHECK_THAT(stderr_of([&] { launch(edited, partition(z)).sync(); }),
             ContainsAll({"kernel 'constant'", "has other source"}));
  CHECK(z.to_host() == Ints(4, 3));
}

TEST_CASE("an example exports all that it launches: the library's kernels, fused ones, and those that check data") {
  const Kernel twice{"twice", [](Mut<float, 1, dyn> z) { store_tile(z, {0, 0}, 2 * load_tile<1, 8>(z, {0, 0})); }};
  const Kernel shift{"shift", [](Mut<float, 8> z) { z.store(z.load() + 1); }};
  const auto work = [&](const View<float, 2>& z) {
    const Device device = z.device();
    const View<float, 1> flat = z.reshape({z.size()});
    return kernels::softmax(z, zeros<float>(device, z.shape()))
        .then(launch(twice, partition(z).at(from_host(device, Ints{2}))))
        .then(fuse(launch(shift, partition(flat).cyclic(0)).then(launch(shift, partition(flat).cyclic(0)))))
        .then(fill(z.slice(1, 0, 1), 0));
  };
  auto z = zeros<float>(Device::cpu(), {3, 4});
  KernelExport exported({"cpu"});
  exported.add(work(z));
  CHECK(z.to_host() == std::vector<float>(12));
  round_trip(exported);

  // Unaligned, so that none of the example's own binaries would do.
  const auto other = zeros<float>(Device::cpu(), {13}).slice(0, 1, 13).reshape({3, 4});
  CHECK(compiles_in([&] { work(other).sync(); }) == 0);
  CHECK(other.to_host() == std::vector<float>{0, 2.25, 2.25, 2.25, 0, 2.25, 2.25, 2.25, 0, 2.5, 2.5, 2.5});
  CHECK_REFUSED(exported.add(launch(shift, partition(zeros<float>(Device::cpu(), {0}).view()))), ShapeError,
                "no program");
}

TEST_CASE("a slower variant that does not fit the GPU is left out, with a warning") {
  test::skip_without_compiler("gfx942");
  const Kernel large{"large", [](Mut<float, 128, 256> c, const Matrix& a, const Matrix& b) {
    Tile<float, 128, 256> sum = 0;
    for (auto k : range(ceil_div(a.extent(1), 32)))
      sum +=
          mma(load_tile<128, 32>(a, {c.index(0), k}), load_tile<32, 256>(b, {k, c.index(1)}), 0) * cast<float>(k + 1);
    c.store(sum);
  }};
  KernelExport exported({"gfx942"});
  CHECK_THAT(stderr_of([&] { exported.add(large); }), ContainsAll({"is not exported", "'large'", "shared memory"}));
  CHECK(round_trip(exported).signatures().size() == 1);
}

TEST_CASE("a file that is damaged, or is something else, is refused with the reason") {
  KernelExport exported({"cpu"});
  exported.add(increment);
  const Scratch file;
  CHECK_REFUSED(load_kernels(file.path), FileError, file.path.string(), "No such file");
  CHECK_REFUSED(load_kernels(fs::temp_directory_path()), FileError, "not a plain file");
  CHECK_REFUSED(exported.save(file.path / "inside"), FileError, "cannot save", "No such file");
  REQUIRE(mkfifo(file.path.c_str(), 0600) == 0);
  CHECK_REFUSED(exported.save(file.path), FileError, "not a plain file");
  fs::remove(file.path);
  exported.save(file.path);
  const std::string good = file.read();
  const auto load = [&](const std::string& bytes) {
    file.write(bytes);
    load_kernels(file.path);
  };
  const auto changed = [&](std::string_view old, std::string_view text) {
    return std::string(good).replace(good.find(old), old.size(), text);
  };
  CHECK_REFUSED(load(""), FileError, "it is empty");
  CHECK_REFUSED(load("\x7f"
                     "ELF"),
                FileError, "not a file of exported kernels");
  CHECK_REFUSED(load(changed("\n", "\r\n")), FileError, "line ends");
  CHECK_REFUSED(load(changed("version 1", "version 2")), FileError, "version 2", "upgrade");
  CHECK_REFUSED(load(good.substr(0, good.size() - 1)), FileError, "cut short");
  CHECK_REFUSED(load(good + "\n"), FileError, "too long");
  CHECK_REFUSED(load(changed("increment", "decrement")), FileError, "checksum");
  for (std::size_t place = 0; place < good.size(); place += place < 130 ? 1 : 997) {
    INFO("at byte " << place);
    std::string flipped = good;
    flipped[place] ^= 0x10;
    CHECK_THROWS_AS(load(flipped), FileError);
    CHECK_THROWS_AS(load(good.substr(0, place)), FileError);
  }
  CHECK_NOTHROW(load(good));
}

TEST_CASE("version 1 is read whole: writing it again gives the same bytes") {
  std::ostringstream stored;
  stored << std::ifstream(fs::path(__FILE__).replace_filename("version_1.kernels"), std::ios::binary).rdbuf();
  detail::StoredFile file;
  detail::decode_file(stored.str(), file);
  CHECK(file.targets == std::vector<std::string>{"x86-64", "sm_90a", "gfx942"});
  CHECK(file.kernels.size() == 2);
  CHECK((detail::encode_file(file) == stored.str()));
}

}  // namespace
}  // namespace safetile::testing
