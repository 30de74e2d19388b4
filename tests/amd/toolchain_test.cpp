#include <elf.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>

#include "backends/amd/clang.hpp"
#include "tests/amd/compiler.hpp"
#include "tests/support/host.hpp"

namespace safetile::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsAll;

class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) {
    if (const char* const earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

struct Folder {
  Folder() { fs::create_directory(path); }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path); }

  // A shell would stumble over this name.
  const fs::path path = fs::temp_directory_path() / ("safetile amd; '$test " + std::to_string(getpid()));
};

// Its waves meet in shared memory.
const Kernel normalize{"normalize", [](Mut<float, 4096> y, Ref<float, dyn> x) {
  const auto values = x.load_like(y);
  y.store(values / reduce_sum<0>(values));
}};

TEST_CASE("either compiler makes a code object that declares its resources, and leaves no file behind") {
  const Setting other_is_off(GENERATE("SAFETILE_CLANG", "SAFETILE_COMGR"), "off");
  skip_without_compiler("gfx942");
  const Folder folder;
  const Setting temporary_files("TMPDIR", folder.path);
  const CompiledKernel compiled = compile(normalize, "gfx942", {.warps = 4});
  CHECK(fs::is_empty(folder.path));

  Elf64_Ehdr header{};
  REQUIRE(compiled.bytes().size() > sizeof header);
  std::memcpy(&header, compiled.bytes().data(), sizeof header);
  CHECK(header.e_machine == EM_AMDGPU);
  CHECK(header.e_type == ET_DYN);

  const Resources& resources = compiled.resources();
  CHECK(resources.threads == 256);
  CHECK(resources.shared_bytes > 0);
  CHECK(resources.spill_bytes == 0);
  CHECK_THAT(compiled.disassembly(), ContainsAll({"s_barrier", "global_store_dwordx4",
                                                  "TotalNumVgprs: " + std::to_string(resources.registers) + "\n",
                                                  "LDSByteSize: " + std::to_string(resources.shared_bytes) + " "}));
  CHECK_THAT(compiled.disassembly(), !ContainsAll({"hidden_"}));
}

TEST_CASE("either compiler's complaint reaches the user") {
  const Setting other_is_off(GENERATE("SAFETILE_CLANG", "SAFETILE_COMGR"), "off");
  skip_without_compiler("gfx942");
  CHECK_REFUSED(detail::amd::compile_code_object("int x = nonsense;", "broken", "gfx942"), CompileError,
                "kernel 'broken'", "gfx942", "undeclared identifier 'nonsense'");
}

TEST_CASE("with no compiler for AMD, the error says what to install") {
  const Setting no_clang("SAFETILE_CLANG", "off");
  const Folder folder;
  {
    const Setting no_comgr("SAFETILE_COMGR", folder.path / "missing.so");
    CHECK_REFUSED(compile(normalize, "gfx942"), DeviceError, "nothing here compiles for gfx942", "missing.so",
                  "install the comgr of ROCm 6.3", "Clang and LLD 20");
    CHECK_REFUSED(compile(normalize, "gfx950"), DeviceError, "ROCm 7.0");
  }
  const Setting not_a_library("SAFETILE_COMGR", fs::canonical("/proc/self/exe"));
  CHECK_REFUSED(compile(normalize, "gfx942"), DeviceError, "comgr is", "install the comgr");
}

TEST_CASE("a cache key changes with the compilers that may be tried") {
  skip_without_compiler("gfx942");
  const std::string with_some = detail::amd::compiler_identity();
  const Setting no_clang("SAFETILE_CLANG", "off");
  const Setting no_comgr("SAFETILE_COMGR", "off");
  CHECK(detail::amd::compiler_identity() != with_some);
}

TEST_CASE("the newest Clang that has its linker is chosen") {
  const Folder folder;
  const auto install = [&](int version, bool has_linker) {
    const fs::path root = folder.path / std::to_string(version);
    fs::create_directories(root / "lib/clang" / std::to_string(version));
    fs::create_directories(root / "bin");
    std::ofstream(root / "bin/clang") << "never run";
    if (has_linker) std::ofstream(root / "bin/ld.lld") << "never run";
    return (root / "bin").string();
  };
  const std::string too_old = install(14, true);
  CHECK_FALSE(detail::amd::find_clang({}, too_old));
  const std::string all = too_old + ":" + install(20, true) + ":" + install(21, true) + ":" + install(23, false);
  CHECK(detail::amd::find_clang({}, all).value_or(detail::amd::Clang{}).version == 21);
}

TEST_CASE("a dump for AMD has the source, the listing and the code object") {
  skip_without_compiler("gfx1100");
  const Folder folder;
  const Setting dump("SAFETILE_DUMP", folder.path);
  const CompiledKernel compiled = compile(normalize, "gfx1100");
  const fs::path stages = fs::directory_iterator(folder.path)->path();
  CHECK(fs::file_size(stages / "5-source.hip") == compiled.source().size());
  CHECK(fs::file_size(stages / "6-binary.s") == compiled.disassembly().size());
  CHECK(fs::file_size(stages / "6-binary.hsaco") == compiled.bytes().size());
}

TEST_CASE("print is refused on AMD, with its line") {
  const Kernel talks{"talks", [](Mut<float, 64> y) { print("y", y.load()); }};
  CHECK_REFUSED(compile(talks, "gfx942"), CompileError, "toolchain_test.cpp:", "print is not available on gfx942");
}

}  // namespace
}  // namespace safetile::test
