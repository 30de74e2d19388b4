// Child processes with limits, and a folder for their files.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace safetile::detail::port {

struct Limits {
  double seconds = 0;       ///< Of processor time.
  std::int64_t memory = 0;  ///< In bytes, beyond what the process starts with; 0 is no limit.
};

/// A process that is joined to this one by a socket, and that does not outlive this object.
class Child {
 public:
  /// Forks, and runs `body` with the other end of the socket. These throw CannotVerify.
  Child(const Limits&, const std::function<void(int socket)>& body);
  /// Runs a program, with the socket as its standard input, and with its output in `log`.
  Child(const Limits&, const std::vector<std::string>& command, const std::filesystem::path& log);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // These two return false once the other end is closed.
  bool send(std::span<const std::uint8_t>);
  bool receive(std::span<std::uint8_t>);
  std::string receive_rest();

  /// Waits for its end. Returns how it failed, such as "ran out of time", or nothing.
  std::string wait();

 private:
  std::size_t receive_some(std::span<std::uint8_t>);
  bool is_ready(short events);

  pid_t id_ = -1;
  int socket_ = -1;
  double patience_;  ///< The seconds for which it may be silent.
  bool is_late_ = false;
};

/// Runs `job` in a child process, with a temporary folder that is removed however it ends, and returns its answer.
/// Throws CannotVerify.
std::string run_apart(const Limits&, const std::function<std::string(const std::filesystem::path& folder)>& job);

std::string read_file(const std::filesystem::path&);
/// Throws CannotVerify.
void write_file(const std::filesystem::path&, std::string_view text);

}  // namespace safetile::detail::port
