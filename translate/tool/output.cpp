#include "translate/tool/output.hpp"

#include <clang/Format/Format.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "translate/parse/sources.hpp"

namespace safetile::detail::port {
namespace {

namespace fs = std::filesystem;

/// Where the bytes go, so that a symbolic link stays one.
fs::path destination_of(const std::string& file) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path path = fs::absolute(file);
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const auto canonical = fs::weakly_canonical(path, error);
  return error ? path : canonical;
}

/// Such as /dev/null or a pipe, which must be written to and not replaced.
bool is_stream(const std::string& file) {
  std::error_code error;
  return fs::is_other(fs::status(file, error));
}

InputError cannot_write(const std::string& file, const std::string& reason) {
  return InputError(fmt::format("cannot write {}: {}", file.empty() ? "to standard output" : file, reason));
}

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const auto written = write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

mode_t mode_for(const fs::path& destination) {
  struct stat old{};
  if (stat(destination.c_str(), &old) == 0) return old.st_mode & 0777;
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

std::string formatted(const std::string& code) {
  namespace format = clang::format;
  auto style = format::getGoogleStyle(format::FormatStyle::LK_Cpp);
  style.ColumnLimit = 120;
  style.DerivePointerAlignment = false;
  style.AllowShortCaseLabelsOnASingleLine = true;
  style.LambdaBodyIndentation = format::FormatStyle::LBI_OuterScope;
  const clang::tooling::Range all(0, code.size());
  auto result = clang::tooling::applyAllReplacements(code, format::reformat(style, code, all, "port.hpp"));
  if (result) return std::move(*result);
  throw std::runtime_error(llvm::toString(result.takeError()));
}

void check_writable(const std::string& file, const std::vector<std::string>& inputs) {
  if (file.empty() || is_stream(file)) return;
  for (const auto& input : inputs) {
    if (same_file(file, input)) throw cannot_write(file, fmt::format("it is the input {}", input));
  }
  std::error_code error;
  const auto destination = destination_of(file);
  if (fs::is_directory(destination, error)) throw cannot_write(file, "it is a folder");
  const bool is_locked = fs::exists(destination, error) && access(destination.c_str(), W_OK) != 0;
  if (is_locked || access(destination.parent_path().c_str(), W_OK) != 0) throw cannot_write(file, std::strerror(errno));
}

bool same_destination(const std::string& a, const std::string& b) {
  return !a.empty() && !b.empty() && !is_stream(a) && same_file(destination_of(a), destination_of(b));
}

void write_whole(const std::string& file, const std::string& text) {
  if (file.empty() || is_stream(file)) {
    const int descriptor = file.empty() ? dup(STDOUT_FILENO) : open(file.c_str(), O_WRONLY | O_CLOEXEC);
    const int error = descriptor >= 0 && write_all(descriptor, text) ? 0 : errno;
    if (descriptor >= 0) close(descriptor);
    if (error != 0) throw cannot_write(file, std::strerror(error));
    return;
  }
  const auto destination = destination_of(file);
  auto temporary = (destination.parent_path() / ".safetile-port-XXXXXX").string();
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) throw cannot_write(file, std::strerror(errno));
  int error = write_all(descriptor, text) && fchmod(descriptor, mode_for(destination)) == 0 ? 0 : errno;
  if (close(descriptor) != 0 && error == 0) error = errno;
  if (error == 0 && std::rename(temporary.c_str(), destination.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(temporary.c_str());
  throw cannot_write(file, std::strerror(error));
}

}  // namespace safetile::detail::port
