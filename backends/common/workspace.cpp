#include "backends/common/workspace.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

namespace safetile::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& what, int error) {
  throw std::system_error(error, std::generic_category(), what);
}

}  // namespace

Workspace::Workspace() : folder_(fs::temp_directory_path() / "safetile-XXXXXX") {
  if (mkdtemp(folder_.data()) == nullptr) fail("cannot make " + folder_, errno);
  folder_ = fs::absolute(folder_);
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string Workspace::path(std::string_view file) const { return fmt::format("{}/{}", folder_, file); }

void Workspace::write(std::string_view file, std::string_view text) const {
  std::ofstream stream(path(file), std::ios::binary);
  if (!(stream << text << std::flush)) fail("cannot write " + path(file), errno);
}

std::string Workspace::read(std::string_view file) const {
  std::ostringstream text;
  text << std::ifstream(path(file), std::ios::binary).rdbuf();
  return text.str();
}

bool Workspace::make(const std::string& output, std::vector<std::string> command) const {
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
  const int error = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail("cannot run " + command[0], error);

  // If the program ignores SIGCHLD there is no status, but these tools leave no output when they fail.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0 && fs::exists(path(output));
}

}  // namespace safetile::detail
