// Runs a port on what arrives at the socket that is its standard input, and answers there. This is compiled with the
// port, not into safetile-port. Every message is a size and that many bytes.
#pragma once

#include <unistd.h>

#include <cstdlib>

#include "translate/verify/programs/arguments.hpp"

namespace safetile::detail::port {

template <class Transfer>
void transfer_all(Transfer transfer, void* first, std::size_t size) {
  for (auto* at = static_cast<char*>(first); size > 0;) {
    const ssize_t count = transfer(STDIN_FILENO, at, size);
    if (count <= 0) _exit(0);
    at += count;
    size -= count;
  }
}

inline std::vector<std::uint8_t> receive_message() {
  std::size_t size = 0;
  transfer_all(read, &size, sizeof size);
  std::vector<std::uint8_t> bytes(size);
  transfer_all(read, bytes.data(), size);
  return bytes;
}

inline void send_message(void* bytes, std::size_t size) {
  transfer_all(write, &size, sizeof size);
  transfer_all(write, bytes, size);
}

/// The interpreter is done with a small launch before the CPU's compiler would be.
inline Device device_for(bool is_large) {
  if (const char* name = std::getenv("SAFETILE_DEVICE"); name != nullptr && *name != '\0') return Device::best();
  try {
    return is_large ? Device::cpu() : Device::reference();
  } catch (const DeviceError&) {
    return Device::reference();
  }
}

/// A request is the grid and whether it is large, and then each parameter. The answer is a letter for how it went with
/// any error's message, and then each parameter.
[[noreturn]] inline void serve(std::size_t parameters) {
  while (true) {
    std::int64_t head[4];
    std::memcpy(head, receive_message().data(), sizeof head);
    std::vector<std::vector<std::uint8_t>> bytes(parameters);
    for (std::vector<std::uint8_t>& one : bytes) one = receive_message();
    std::string outcome = "r";
    try {
      Arguments arguments(device_for(head[3] != 0), bytes);
      call_port(arguments, Grid{head[0], head[1], head[2]}).sync();
      arguments.download();
    } catch (const ShapeError& error) {
      outcome.assign("d").append(error.what());
    } catch (const OwnershipError& error) {
      outcome.assign("d").append(error.what());
    } catch (const std::exception& error) {
      outcome.assign("f").append(error.what());
    }
    send_message(outcome.data(), outcome.size());
    for (std::vector<std::uint8_t>& one : bytes) send_message(one.data(), one.size());
  }
}

}  // namespace safetile::detail::port
