#include "translate/verify/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "translate/verify/input.hpp"

namespace safetile::detail::port {
namespace {

constexpr std::array ending_signals{SIGINT, SIGTERM, SIGHUP};
volatile std::sig_atomic_t caught_signal = 0;

[[noreturn]] void fail(std::string_view action) {
  throw CannotVerify(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

/// Only the soft limit, so that a child's child can have another.
void limit(decltype(RLIMIT_CPU) resource, rlim_t most) {
  rlimit limits{};
  getrlimit(resource, &limits);
  limits.rlim_cur = std::min(most, limits.rlim_max);
  setrlimit(resource, &limits);
}

void apply(const Limits& limits, bool keeps_memory) {
  std::array<std::int64_t, 6> pages{};  // The last is what counts against RLIMIT_DATA.
  std::ifstream usage("/proc/self/statm");
  for (std::int64_t& count : pages) usage >> count;
  const std::int64_t used = keeps_memory ? pages.back() * sysconf(_SC_PAGESIZE) : 0;
  limit(RLIMIT_DATA, limits.memory == 0 ? RLIM_INFINITY : used + limits.memory);
  limit(RLIMIT_CPU, static_cast<rlim_t>(std::ceil(std::min(limits.seconds, 1e9))));
  limit(RLIMIT_CORE, 0);
}

[[noreturn]] void become(const std::vector<std::string>& command, int input, const std::filesystem::path& log) {
  const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execvp(words[0], words.data());
  fmt::print(stderr, "error: cannot run {}: {}\n", command[0], std::strerror(errno));
  _exit(127);
}

/// A temporary folder. While it exists, a signal that would end the process waits until it has been removed.
class Workspace {
 public:
  Workspace() {
    std::error_code ignored;
    const std::filesystem::path parent = std::filesystem::temp_directory_path(ignored);
    std::string name = (parent.empty() ? "/tmp" : parent) / "safetile-verify-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail("make a temporary folder");
    path = name;
    struct sigaction note{};
    note.sa_handler = [](int number) { caught_signal = number; };
    for (std::size_t i = 0; i < ending_signals.size(); ++i) {
      sigaction(ending_signals[i], nullptr, &actions_[i]);
      if (actions_[i].sa_handler != SIG_IGN) sigaction(ending_signals[i], &note, nullptr);
    }
  }
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
    for (std::size_t i = 0; i < ending_signals.size(); ++i) sigaction(ending_signals[i], &actions_[i], nullptr);
    const int number = caught_signal;
    caught_signal = 0;
    if (number != 0) raise(number);
  }

  std::filesystem::path path;

 private:
  std::array<struct sigaction, ending_signals.size()> actions_{};
};

}  // namespace

// On a busy machine, a process has the processor for a small part of the time.
Child::Child(const Limits& limits, const std::function<void(int socket)>& body) : patience_(20 * limits.seconds + 600) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail("make a socket");
  id_ = fork();
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGXCPU, SIGSEGV, SIGBUS, SIGABRT}) {
      if (signal(number, SIG_DFL) == SIG_IGN && number != SIGXCPU) signal(number, SIG_IGN);
    }
    close(ends[0]);
    apply(limits, /*keeps_memory=*/true);
    try {
      body(ends[1]);
    } catch (...) {
      _exit(1);  // It must not return into the parent's code.
    }
    _exit(0);
  }
  close(ends[1]);
  if (id_ < 0) {
    close(ends[0]);
    fail("start a process");
  }
  socket_ = ends[0];
}

Child::Child(const Limits& limits, const std::vector<std::string>& command, const std::filesystem::path& log)
    : Child(limits, [&](int socket) {
        setenv("TMPDIR", log.parent_path().c_str(), 1);
        apply(limits, /*keeps_memory=*/false);
        become(command, socket, log);
      }) {}

Child::~Child() {
  close(socket_);
  if (id_ < 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
}

bool Child::is_ready(short events) {
  pollfd request{socket_, events, 0};
  while (caught_signal == 0 && !is_late_) {
    const int ready = poll(&request, 1, static_cast<int>(std::min(patience_, 2e6) * 1000));
    if (ready > 0) return true;
    is_late_ = ready == 0 || errno != EINTR;
  }
  kill(id_, SIGKILL);
  return false;
}

bool Child::send(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty() && is_ready(POLLOUT)) {
    const ssize_t count = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN) break;
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return bytes.empty();
}

std::size_t Child::receive_some(std::span<std::uint8_t> bytes) {
  return is_ready(POLLIN) ? std::max<ssize_t>(read(socket_, bytes.data(), bytes.size()), 0) : 0;
}

bool Child::receive(std::span<std::uint8_t> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = receive_some(bytes);
    if (count == 0) return false;
    bytes = bytes.subspan(count);
  }
  return true;
}

std::string Child::receive_rest() {
  std::string text;
  std::array<std::uint8_t, 4096> piece{};
  while (const std::size_t count = receive_some(piece)) text.append(piece.begin(), piece.begin() + count);
  return text;
}

std::string Child::wait() {
  receive_rest();
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = -1;
  if (is_late_ || (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU)) return "ran out of time";
  if (WIFSIGNALED(status)) return fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("ended with status {}", WEXITSTATUS(status));
}

std::string run_apart(const Limits& limits, const std::function<std::string(const std::filesystem::path&)>& job) {
  const Workspace workspace;
  Child child(limits, [&](int socket) {
    const std::string answer = job(workspace.path);
    for (std::string_view rest = answer; !rest.empty();) {
      const ssize_t count = write(socket, rest.data(), rest.size());
      if (count < 0) _exit(1);
      rest.remove_prefix(count);
    }
  });
  std::string answer = child.receive_rest();
  const std::string failure = child.wait();
  if (failure.empty()) return answer;
  throw CannotVerify("the emulator " + failure,
                     "give small sizes with --size, or raise --time-limit and --memory-limit");
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) fail("write " + path.string());
}

}  // namespace safetile::detail::port
