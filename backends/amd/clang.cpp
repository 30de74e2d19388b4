#include "backends/amd/clang.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <system_error>

namespace safetile::detail::amd {
namespace {

namespace fs = std::filesystem;

// Clang keeps its own headers in a folder that is named after its version.
int version_beside(const fs::path& programs) {
  int newest = 0;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(programs / "../lib/clang", ignored)) {
    const std::string name = entry.path().filename();
    int version = 0;
    std::from_chars(name.data(), name.data() + name.size(), version);
    newest = std::max(newest, version);
  }
  return newest;
}

[[noreturn]] void fail(const std::string& what, int error) {
  throw std::system_error(error, std::generic_category(), what);
}

/// A folder that only this user can enter, which is removed with all that it holds.
class Workspace {
 public:
  Workspace() : folder_(fs::temp_directory_path() / "safetile-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) fail("cannot make " + folder_, errno);
    folder_ = fs::absolute(folder_);
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string path(std::string_view file) const { return fmt::format("{}/{}", folder_, file); }

  void write(std::string_view file, std::string_view text) const {
    std::ofstream stream(path(file), std::ios::binary);
    if (!(stream << text << std::flush)) fail("cannot write " + path(file), errno);
  }

  std::string read(std::string_view file) const {
    std::ostringstream text;
    text << std::ifstream(path(file), std::ios::binary).rdbuf();
    return text.str();
  }

  /// Runs a program in the folder. Returns whether it made `output`; what it said is in the file "log".
  bool make(const std::string& output, std::vector<std::string> command) const {
    command.insert(command.end(), {"-o", output});
    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child = 0;
    const int error = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) fail("cannot run " + command[0], error);

    // If the program ignores SIGCHLD there is no status, but these tools leave no output when they fail.
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status == 0 && fs::exists(path(output));
  }

 private:
  std::string folder_;
};

}  // namespace

std::optional<Clang> describe_clang(const std::string& path) {
  std::error_code missing;
  const fs::path programs = fs::canonical(path, missing).parent_path();
  if (missing) return std::nullopt;
  const int version = version_beside(programs);
  const std::optional<gpu::LibraryFile> compiler = gpu::describe_file(path);
  const std::optional<gpu::LibraryFile> linker = gpu::describe_file(programs / "ld.lld");
  if (version < oldest_clang || !compiler || !linker) return std::nullopt;
  return Clang{version, *compiler, *linker};
}

std::optional<Clang> find_clang(const std::vector<std::string>& rocm_folders, const std::string& search_path) {
  std::vector<std::string> folders;
  for (const std::string& folder : rocm_folders) folders.push_back(folder + "/llvm/bin");
  std::istringstream list(search_path);
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.push_back(folder);
  }
  std::vector<std::string> names{"clang"};
  constexpr int versions_ahead = 12;
  for (int i = 0; i < versions_ahead; ++i) names.push_back(fmt::format("clang-{}", oldest_clang + i));

  std::optional<Clang> newest;
  for (const std::string& folder : folders) {
    for (const std::string& name : names) {
      const std::optional<Clang> found = describe_clang(fs::path(folder) / name);
      if (found && (!newest || found->version > newest->version)) newest = found;
    }
  }
  return newest;
}

CodeObject compile_with_clang(const Clang& clang, const Job& job) {
  const auto failure = [&](std::string_view why) {
    return CompileError(fmt::format("kernel '{}': {} could not compile it for {}\n{}", job.kernel, clang.compiler.path,
                                    job.target, why));
  };
  try {
    const Workspace folder;
    folder.write("kernel.hip", job.source);
    std::vector<std::string> compile{clang.compiler.path, "--offload-arch=" + job.target, "--offload-device-only", "-S",
                                     "kernel.hip"};
    compile.insert(compile.end(), job.options.begin(), job.options.end());
    if (!folder.make("kernel.s", compile) ||
        !folder.make("kernel.o",
                     {clang.compiler.path, "--target=amdgcn-amd-amdhsa", "-mcpu=" + job.target, "-c", "kernel.s"}) ||
        !folder.make("kernel.hsaco", {clang.linker.path, "-shared", "--no-undefined", "kernel.o"})) {
      throw failure(folder.read("log"));
    }
    const std::string linked = folder.read("kernel.hsaco");
    const auto bytes = std::as_bytes(std::span(linked));
    return {{bytes.begin(), bytes.end()}, folder.read("kernel.s")};
  } catch (const std::system_error& error) {
    throw failure(error.what());
  }
}

}  // namespace safetile::detail::amd
