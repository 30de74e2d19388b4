// Where the library is, and how a program is compiled against it.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace safetile::detail::port {

struct Library {
  std::filesystem::path headers;
  std::filesystem::path folder;  ///< Of libsafetile.so.
};

/// From the environment, else beside the installed program, else where it was built. Throws CannotVerify.
Library find_library();

/// Files of translate/ that safetile-port carries, joined into one that needs no other of them.
std::string carried_text(std::initializer_list<std::string_view> files);

/// The command that makes `program` from `source`, with the runner's header included first. That header is precompiled
/// now, if the cache is on and lacks it. Throws CannotVerify.
std::vector<std::string> runner_command(const std::filesystem::path& source, const std::filesystem::path& program);

}  // namespace safetile::detail::port
