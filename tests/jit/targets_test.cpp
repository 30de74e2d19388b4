#include "jit/targets.hpp"

#include <cstdlib>

#include "tests/support/host.hpp"

namespace safetile::testing {
namespace {

TEST_CASE("compile gives the IR and the checks that remain") {
  const CompiledKernel compiled = compile(pick, "reference");
  CHECK_THAT(compiled.ir(), (ContainsAll{"pick", "gather"}));
  REQUIRE(compiled.resources().checks.size() == 1);
  CHECK_THAT(compiled.resources().checks[0], (ContainsAll{"host.hpp:", "outside argument 1"}));
  CHECK(compile(add, "reference").resources().checks.empty());
}

TEST_CASE("an unknown target is refused with the known ones") {
  CHECK_REFUSED(compile(add, "sm_52"), CompileError, "no target 'sm_52'", "sm_90a");
}

TEST_CASE("SAFETILE_DEVICE chooses the best device") {
  const char* const outer = std::getenv("SAFETILE_DEVICE");
  const std::string restored = outer != nullptr ? outer : "";
  const auto best_with = [](const char* name) {
    setenv("SAFETILE_DEVICE", name, 1);
    return Device::best();
  };
  CHECK(best_with("reference") == Device::reference());
  CHECK(best_with("sim:sm_90a") == detail::simulator_device("sm_90a"));
  CHECK(best_with("sim:wave64").name() == "sim:wave64");
  CHECK_REFUSED(best_with("gpu"), DeviceError, "SAFETILE_DEVICE is 'gpu'", "cuda:0");
  CHECK_REFUSED(best_with("cuda:x"), DeviceError, "SAFETILE_DEVICE is 'cuda:x'");
  CHECK_REFUSED(best_with("sim:sm_52"), DeviceError, "no target 'sm_52'");
  setenv("SAFETILE_DEVICE", restored.c_str(), 1);
}

TEST_CASE("a missing device is a DeviceError that says why") {
  CHECK_REFUSED(Device::cuda(999), DeviceError, "CUDA");
  CHECK_REFUSED(Device::amd(999), DeviceError, "HIP");
}

// Every function is looked up before the first is called, so a missing one would make HIP "too old".
TEST_CASE("the real HIP runtime has every function that safetile imports") {
  try {
    Device::amd(999);
    FAIL("there is an amd:999");
  } catch (const DeviceError& error) {
    const std::string_view message = error.what();
    if (message.starts_with("HIP is not available")) SKIP(message);
    INFO(message);
    CHECK((message.starts_with("HIP could not start: no ROCm-capable device") ||
           message.starts_with("there is no amd:999")));
  }
}

}  // namespace
}  // namespace safetile::testing
