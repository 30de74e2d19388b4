#include "translate/tool/isolation.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <new>

namespace safetile::detail::port {
namespace {

enum ChildStatus { returned = 0, threw = 70, out_of_memory = 71 };

/// Only the soft limit, so that a step's own children may set theirs.
void set_limit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

/// Unlike RLIMIT_CPU, this is not passed on to children.
void set_timer(double seconds) {
  const auto microseconds = static_cast<long>(seconds * 1e6);
  const itimerval timer{{}, {microseconds / 1000000, microseconds % 1000000}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

[[noreturn]] void run_as_child(const std::function<std::string()>& work, const StepLimits& limits, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int ending : {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGPROF}) std::signal(ending, SIG_DFL);
  set_limit(RLIMIT_CORE, 0);
  // Linux keeps 128 MiB free below the stack, and long expressions recurse deeply.
  set_limit(RLIMIT_STACK, rlim_t{100} << 20);
  if (limits.memory_mib > 0) set_limit(RLIMIT_DATA, static_cast<rlim_t>(limits.memory_mib) << 20);
  set_timer(limits.seconds);
  std::string text;
  ChildStatus status = returned;
  try {
    text = work();
  } catch (const std::bad_alloc&) {
    status = out_of_memory;
  } catch (const std::exception& error) {
    text = error.what();
    status = threw;
  } catch (...) {
    text = "an unknown exception";
    status = threw;
  }
  for (std::string_view rest = text; !rest.empty();) {
    const auto written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(threw);
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  std::fflush(nullptr);
  _exit(status);
}

std::string read_to_end(int pipe) {
  std::string text;
  std::array<char, 65536> buffer{};
  for (ssize_t count = 0; (count = read(pipe, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  return text;
}

}  // namespace

std::string isolated(const std::function<std::string()>& work, const StepLimits& limits) {
  std::array<int, 2> ends{-1, -1};
  std::fflush(nullptr);
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    const std::string reason = std::strerror(errno);
    for (const int end : ends) close(end);
    throw StepFailed(fmt::format("could not be started ({})", reason));
  }
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) run_as_child(work, limits, ends[1]);
  auto text = read_to_end(ends[0]);
  close(ends[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) {
    if (WTERMSIG(status) == SIGPROF)
      throw StepFailed(fmt::format("took more than {} s (--time-limit)", limits.seconds));
    throw StepFailed(fmt::format("crashed ({})", strsignal(WTERMSIG(status))));
  }
  switch (WEXITSTATUS(status)) {
    case returned: return text;
    case threw: throw StepFailed(fmt::format("failed ({})", text));
    case out_of_memory: throw StepFailed(fmt::format("needed more than {} MiB (--memory-limit)", limits.memory_mib));
    default: throw StepFailed(fmt::format("exited with status {}", WEXITSTATUS(status)));
  }
}

void end_time_limit() { set_timer(0); }

}  // namespace safetile::detail::port
