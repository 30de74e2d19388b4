#include "jit/cache/file.hpp"

#include <sys/file.h>

#include <chrono>
#include <stdexcept>
#include <thread>

namespace safetile::detail::cache {

File open_folder(const std::filesystem::path& path) {
  constexpr int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
  if (const int existing = open(path.c_str(), flags); existing >= 0) return File(existing);
  std::filesystem::path made;
  for (const std::filesystem::path& part : path) {
    made /= part;
    if (access(made.c_str(), F_OK) != 0 && mkdir(made.c_str(), 0700) != 0 && errno != EEXIST) checked(-1);
  }
  return File(open(path.c_str(), flags));
}

WriterLock::WriterLock(const File& file) : descriptor_(file.descriptor()) {
  // A process that is stopped in a debugger must not hang the others.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) checked(-1);
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("another process keeps it locked");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Closing would not do: a child that was forked meanwhile shares the lock.
WriterLock::~WriterLock() { flock(descriptor_, LOCK_UN); }

}  // namespace safetile::detail::cache
