#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

namespace safetile::detail::tuning {

/// One line on stderr that is written over as the work goes on. It is silent unless that is a terminal.
class Progress {
 public:
  explicit Progress(std::string key) : key_(std::move(key)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (width_ > 0) std::fputc('\n', stderr);
  }

  void show(std::string_view state) {
    if (!is_terminal_) return;
    const std::string line = fmt::format("safetile: tuning '{}': {}", key_, state);
    std::fputs(fmt::format("\r{:<{}}", line, std::exchange(width_, line.size())).c_str(), stderr);
  }

 private:
  std::string key_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::size_t width_ = 0;
};

}  // namespace safetile::detail::tuning
