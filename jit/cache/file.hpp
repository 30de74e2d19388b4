#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace safetile::detail::cache {

/// Throws std::system_error if a system call failed.
template <class Result>
Result checked(Result result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

/// An open file or folder. Failures throw std::system_error.
class File {
 public:
  explicit File(int descriptor) : descriptor_(checked(descriptor)) {}
  /// A file in `folder`, never a link. A new one is private.
  File(const File& folder, const std::string& name, int flags)
      : File(openat(folder.descriptor_, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  struct stat status() const {
    struct stat result{};
    checked(fstat(descriptor_, &result));
    return result;
  }

  std::string read() const {
    std::string bytes(status().st_size, '\0');
    for (std::size_t done = 0; done < bytes.size();) {
      const auto count = checked(TEMP_FAILURE_RETRY(pread(descriptor_, &bytes[done], bytes.size() - done, done)));
      if (count == 0) bytes.resize(done);
      done += count;
    }
    return bytes;
  }

  /// From the start of the file.
  void write(std::string_view bytes) const {
    for (std::size_t done = 0; done < bytes.size();)
      done += checked(TEMP_FAILURE_RETRY(pwrite(descriptor_, &bytes[done], bytes.size() - done, done)));
  }

 private:
  int descriptor_;
};

/// Makes it, and any parent, private if it is missing.
File open_folder(const std::filesystem::path& path);

/// Throws std::runtime_error for a folder, pipe or device.
std::string read_plain_file(const File& file);
/// Throws std::runtime_error if it is, since neither a rename nor root would be stopped by that.
void refuse_if_read_only(const std::filesystem::path& path);
/// Writes a file as a whole or not at all, and keeps its mode. Writers that give the same `writer` must take turns.
void replace(const File& folder, const std::string& name, const std::string& text, const std::string& writer = "");

/// The system releases it if the process dies. Throws std::runtime_error if another keeps it for long.
class WriterLock {
 public:
  explicit WriterLock(const File& file);
  WriterLock(const WriterLock&) = delete;
  WriterLock& operator=(const WriterLock&) = delete;
  ~WriterLock();

 private:
  int descriptor_;
};

}  // namespace safetile::detail::cache
