// The disk cache, as real processes meet it.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdio>

#include "jit/cache/key.hpp"
#include "tests/amd/compiler.hpp"
#include "tests/cache/scratch.hpp"

namespace safetile::testing {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::EndsWith;

constexpr const char* miss = "compiled 1\n";
constexpr const char* hit = "compiled 0\n";

const std::vector<std::string> cached_devices{
#ifdef SAFETILE_HAS_CUDA
    "cuda:0",
#endif
#ifdef SAFETILE_HAS_CPU
    "cpu",
#endif
};

std::string any_device() {
  if (cached_devices.empty()) SKIP("this build has no device that compiles");
  return cached_devices.back();
}

std::string each_device() {
  any_device();
  return GENERATE(from_range(cached_devices));
}

/// A user with an empty home folder.
struct User {
  explicit User(std::string name) : device(std::move(name)) { UNSCOPED_INFO("on " << device); }

  /// `settings` are arguments of env, which runs in the home folder.
  FILE* start(const std::string& settings = "", const std::string& arguments = "1") const {
    const std::string command =
        "cd '" + home.path.string() + "' && export HOME=\"$PWD\" SAFETILE_DEVICE=" + device +
        " && unset XDG_CACHE_HOME SAFETILE_CACHE SAFETILE_CACHE_DIR SAFETILE_CACHE_SIZE SAFETILE_DUMP"
        " && exec env " +
        settings + " '" SAFETILE_CACHE_PROGRAM "' " + arguments + " 2>&1";
    return popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
  }
  static std::string finish(FILE* process) {
    std::string output;
    for (int letter = 0; (letter = std::fgetc(process)) != EOF;) output += static_cast<char>(letter);
    const int status = pclose(process);
    return status == 0 ? output : output + (WIFSIGNALED(status) ? "killed" : "failed");
  }
  std::string run(const std::string& settings = "", const std::string& arguments = "1") const {
    return finish(start(settings, arguments));
  }

  std::string device;
  Scratch home;
  fs::path cache = home.path / ".cache/safetile";
};

void check_warns_once(const std::string& output, const std::string& reason) {
  CHECK_THAT(output, ContainsSubstring(reason) && EndsWith(miss));
  CHECK(std::ranges::count(output, '\n') == 2);
}

TEST_CASE("8 processes fill one empty cache, and a ninth neither compiles nor loads NVRTC") {
  const User user(each_device());
  std::vector<FILE*> processes;
  for (int i = 0; i < 8; ++i) processes.push_back(user.start());
  for (FILE* const process : processes) {
    const std::string output = User::finish(process);
    CHECK(output == (output == hit ? hit : miss));
  }
  CHECK(user.run() == hit);
  REQUIRE(files_in(user.cache).size() == 1);
  CHECK(fs::status(user.cache).permissions() == fs::perms::owner_all);
  CHECK(fs::status(files_in(user.cache)[0]).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("an edited helper compiles anew") {
  const User user(each_device());
  CHECK(user.run("", "1") == miss);
  CHECK(user.run("", "2") == miss);
  CHECK(user.run("", "1") == hit);
}

fs::path library_of(const void* address) {
  Dl_info library{};
  REQUIRE(dladdr(address, &library) != 0);
  return library.dli_fname;
}

TEST_CASE("another build of safetile compiles anew, and a copy of the same build does not") {
  const User user(any_device());
  CHECK(user.run() == miss);
  const std::string_view id = detail::cache::build_id();
  std::string library = read_file(library_of(id.data()));
  std::ofstream(user.home.path / "same.so") << library;
  library.at(library.find(id)) ^= 1;
  std::ofstream(user.home.path / "other.so") << library;
  // AddressSanitizer would insist on being loaded first.
  CHECK(user.run("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./same.so") == hit);
  CHECK(user.run("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./other.so") == miss);
}

TEST_CASE("an AMD code object is compiled once, with its plan") {
  test::skip_without_compiler("gfx942");
  const User user("amd:0");
  CHECK(user.run() == miss);
  CHECK(user.run() == hit);
  CHECK(user.run("", "2") == miss);
}

#ifdef SAFETILE_HAS_CUDA
TEST_CASE("what one NVRTC compiled is not taken for the work of another") {
  const User user("cuda:0");
  CHECK(user.run() == miss);
  std::ofstream(user.home.path / "libnvrtc.so.13") << "another release, which a miss tries to load";
  CHECK_THAT(user.run("LD_LIBRARY_PATH=."), ContainsSubstring("NVRTC is not available") && EndsWith("failed"));
  CHECK(user.run() == hit);
}

TEST_CASE("once NVRTC has shut down at exit, a miss is an error and a hit still runs") {
  const User user("cuda:0");
  CHECK_THAT(user.run("", "1 late"),
             ContainsSubstring("kernel 'advance': NVRTC has shut down") && EndsWith("returns\n"));
  CHECK(user.run("", "99") == miss);
  CHECK_THAT(user.run("", "2 late"), EndsWith("ran at exit\n"));
}
#endif

TEST_CASE("an entry that is empty, cut, changed in one byte or another kernel's is rebuilt") {
  const User user(each_device());
  REQUIRE(user.run("", "2") == miss);
  const std::string other = read_file(files_in(user.cache).at(0));
  fs::remove_all(user.cache);
  REQUIRE(user.run() == miss);
  const fs::path entry = files_in(user.cache).at(0);
  const std::string whole = read_file(entry);
  std::string changed = whole;
  changed[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), changed, other}) {
    std::ofstream(entry) << damaged;
    CHECK(user.run() == miss);
  }
  CHECK(user.run() == hit);
}

TEST_CASE("a process killed in the middle of a write leaves no entry, and the next writer clears up") {
  const User user(each_device());
  CHECK(user.run("", "1 killed") == "killed");
  CHECK(files_in(user.cache).empty());
  CHECK(fs::file_size(files_in(user.cache, ".draft").at(0)) == 500);
  CHECK(user.run() == miss);
  CHECK(files_in(user.cache, ".draft").empty());
  CHECK(user.run() == hit);
}

TEST_CASE("with nowhere to write, the kernel runs with one warning") {
  const User user(each_device());
  check_warns_once(user.run("-u HOME"), "HOME is not set");
  // Not even root can make a folder there.
  check_warns_once(user.run("HOME=/proc"), "set SAFETILE_CACHE_DIR");
  check_warns_once(user.run("", "1 full"), "File too large");
  CHECK(files_in(user.cache).empty());
  CHECK(files_in(user.cache, ".draft").empty());
}

TEST_CASE("a read-only cache still gives what it has") {
  const User user(any_device());
  REQUIRE(user.run() == miss);
  fs::permissions(user.cache, fs::perms::owner_write, fs::perm_options::remove);
  CHECK(user.run() == hit);
  CHECK_THAT(user.run("", "2"), EndsWith(miss));
  fs::permissions(user.cache, fs::perms::owner_all);
}

TEST_CASE("a folder or entry that others can write is not trusted") {
  const User user(any_device());
  REQUIRE(user.run() == miss);
  fs::permissions(files_in(user.cache).at(0), fs::perms::others_write, fs::perm_options::add);
  CHECK(user.run() == miss);
  fs::permissions(user.cache, fs::perms::group_write, fs::perm_options::add);
  check_warns_once(user.run(), "other users can write to it");
}

TEST_CASE("another user's folder is not trusted") {
  const User user(any_device());
  REQUIRE(user.run() == miss);
  if (chown(user.cache.c_str(), geteuid() + 1, getegid()) != 0) SKIP("only root can give a folder away");
  check_warns_once(user.run(), "belongs to another user");
}

TEST_CASE("the environment moves the cache, bounds it and turns it off") {
  const User user(any_device());
  CHECK(user.run("SAFETILE_CACHE=off") == miss);
  CHECK(fs::is_empty(user.home.path));
  CHECK(user.run("SAFETILE_CACHE_SIZE=100") == miss);
  CHECK(files_in(user.home.path).empty());
  CHECK(user.run("XDG_CACHE_HOME=\"$PWD/xdg\" SAFETILE_CACHE_SIZE='2 GiB'") == miss);
  CHECK(files_in(user.home.path / "xdg/safetile").size() == 1);
  CHECK(user.run("XDG_CACHE_HOME=/proc SAFETILE_CACHE_DIR=xdg/safetile/") == hit);
  check_warns_once(user.run("SAFETILE_CACHE_SIZE=1.5G"), "SAFETILE_CACHE_SIZE is '1.5G', not a size such as 500M");
  check_warns_once(user.run("SAFETILE_CACHE=maybe"), "neither on nor off");
}

TEST_CASE("SAFETILE_DUMP writes each stage of each kernel, cached or not") {
  const User user(each_device());
  REQUIRE(user.run() == miss);
  CHECK(user.run("SAFETILE_DUMP=dump", "1") == miss);
  CHECK(user.run("SAFETILE_DUMP=dump", "2") == miss);
  const std::vector<fs::path> reports = files_in(user.home.path / "dump", ".txt");
  REQUIRE(reports.size() == 2);
  const auto stage = [&](const char* name) { return read_file(reports[0].parent_path() / name); };
  CHECK_THAT(stage("1-traced.ir"), ContainsSubstring("kernel advance("));
  CHECK_THAT(stage("2-optimized.ir"), ContainsSubstring("main.cpp:"));
  if (user.device == "cpu") {
    CHECK_THAT(stage("5-source.ll"), ContainsSubstring("define "));
    CHECK(stage("6-binary.o").starts_with("\177ELF"));
  } else {
    CHECK_THAT(stage("3-layouts.ir"), ContainsSubstring("i32[256] in "));
    CHECK_THAT(stage("4-threads.ir"), ContainsSubstring("= load_global ") && ContainsSubstring("address of arg0"));
    CHECK_THAT(stage("5-source.cu"), ContainsSubstring("safetile_advance("));
    CHECK_THAT(stage("6-binary.cubin"), ContainsSubstring("main.cpp"));
    CHECK_THAT(stage("7-resources.txt"), ContainsSubstring("threads: 64\n") && !ContainsSubstring("registers: 0"));
  }
  check_warns_once(user.run("SAFETILE_DUMP=/proc/dump"), "SAFETILE_DUMP: cannot write /proc/dump/advance-");
}

}  // namespace
}  // namespace safetile::testing
