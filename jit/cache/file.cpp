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

std::string read_plain_file(const File& file) {
  if (!S_ISREG(file.status().st_mode)) throw std::runtime_error("it is not a plain file");
  return file.read();
}

void refuse_if_read_only(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return;
  if ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 || eaccess(path.c_str(), W_OK) != 0)
    throw std::runtime_error("it is read-only");
}

void replace(const File& folder, const std::string& name, const std::string& text, const std::string& writer) {
  struct stat old{};
  const bool exists = fstatat(folder.descriptor(), name.c_str(), &old, 0) == 0;
  if (exists && !S_ISREG(old.st_mode)) throw std::runtime_error("it is not a plain file");
  // Under one name, so that each writer clears away what a killed one left.
  const std::string draft_name = "." + name + writer + ".draft";
  unlinkat(folder.descriptor(), draft_name.c_str(), 0);
  try {
    const File draft(openat(folder.descriptor(), draft_name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (exists) fchmod(draft.descriptor(), old.st_mode & ALLPERMS);
    draft.write(text);
    checked(fsync(draft.descriptor()));
    checked(renameat(folder.descriptor(), draft_name.c_str(), folder.descriptor(), name.c_str()));
  } catch (const std::system_error&) {
    unlinkat(folder.descriptor(), draft_name.c_str(), 0);
    throw;
  }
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
