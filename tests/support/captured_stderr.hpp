#pragma once

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <string>

namespace safetile::testing {

template <class Action>
std::string stderr_of(const Action& action) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), std::fclose);
  const int original = dup(STDERR_FILENO);
  dup2(fileno(file.get()), STDERR_FILENO);
  action();
  dup2(original, STDERR_FILENO);
  close(original);
  std::string text(4096, '\0');
  text.resize(pread(fileno(file.get()), text.data(), text.size(), 0));
  return text;
}

}  // namespace safetile::testing
