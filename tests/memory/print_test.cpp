#include <unistd.h>

#include <cstdio>
#include <set>

#include "tests/memory/access.hpp"

namespace safetile::test {
namespace {

using Lines = std::multiset<std::string>;

/// What has reached the file behind stdout by the time that the operation has been waited for.
Lines output_of(Op<> op) {
  std::fflush(stdout);
  std::FILE* const file = std::tmpfile();
  REQUIRE(file != nullptr);
  const int original = dup(STDOUT_FILENO);
  REQUIRE(original >= 0);
  dup2(fileno(file), STDOUT_FILENO);
  Lines lines;
  try {
    std::move(op).sync();
  } catch (const Error& error) {
    lines.insert(error.what());
  }
  std::fflush(stdout);
  dup2(original, STDOUT_FILENO);
  close(original);
  std::fseek(file, 0, SEEK_SET);
  for (std::array<char, 256> line{}; std::fgets(line.data(), line.size(), file) != nullptr;) lines.insert(line.data());
  std::fclose(file);
  return lines;
}

const Kernel report{"report", [](Mut<bf16, 1, 2> z, Scalar<std::uint64_t> big) {
  print("z and its column", z.load(), iota<2>(), mask(z.valid()));
  if_(z.index(1) == 1, [&] {
    print("100%d \"sure\"\\");
    print("scalars", big, Scalar<std::int8_t>(-3), big > 0, Scalar<float>(0.1), Scalar<double>(0.1));
  });
}};

TEST_CASE("print writes one line for each element, with the program's position and the element's") {
  ON_EACH_DEVICE(device);
  if (device.name().starts_with("amd")) SKIP("kernels cannot print on AMD");
  Placed<bf16> z(device, one_row({1.5, -2, infinity}));
  CHECK(output_of(launch(report, partition(z.view()), ~std::uint64_t{0})) ==
        Lines{"program (0, 0), element (0, 0): z and its column 1.5 0\n",
              "program (0, 0), element (0, 1): z and its column -2 1\n",
              "program (0, 1), element (0, 0): z and its column inf 0\n", "program (0, 1): 100%d \"sure\"\\\n",
              "program (0, 1): scalars 18446744073709551615 -3 1 0.100000001 0.10000000000000001\n"});
}

TEST_CASE("print compiles for NVIDIA's GPUs") {
  try {
    for (const char* target : {"sm_80", "sm_90a"})
      CHECK_THAT(compile(report, target).source(), ContainsSubstring("printf("));
  } catch (const DeviceError& error) {
    SKIP(error.what());
  }
}

}  // namespace
}  // namespace safetile::test
