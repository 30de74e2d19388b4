// How long a user waits for the C++ compiler.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "bench/harness/comparison.hpp"

namespace safetile::bench {
namespace {

void run_command(std::vector<std::string> words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(words[0] + " failed");
  }
}

void compile_first_program(Comparison& comparison) {
  const std::string source = SAFETILE_SOURCE_FOLDER;
  comparison.race_against(4, [&] {
    run_command({"g++", "-std=c++20", "-O2", "-I", source + "/include", "-idirafter", SAFETILE_BOOST_FOLDER, "-c",
                 source + "/examples/first_program.cpp", "-o", "/dev/null"});
  });
}

const bool registered =
    add({.name = "host/compile_first_program", .goal = 1, .rounds = 3, .body = compile_first_program});

}  // namespace
}  // namespace safetile::bench
