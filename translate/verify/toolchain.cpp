#include "translate/verify/toolchain.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <sstream>

#include "jit/cache/settings.hpp"
#include "translate/parse/parse.hpp"
#include "translate/verify/input.hpp"
#include "translate/verify/process.hpp"

namespace safetile::detail::port {

std::vector<Overlay> carried_files();  // The build writes it.

namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr std::size_t most_precompiled_headers = 4;

Words words_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

Words compiler_and_flags(const Library& library) {
  Words words = words_of(cache::variable("CXX"));
  if (words.empty()) words.emplace_back(access(SAFETILE_COMPILER, X_OK) == 0 ? SAFETILE_COMPILER : "c++");
  words.insert(words.end(), {"-std=c++20", "-O0", "-w", "-pipe", "-pthread", "-I" + library.headers.string()});
  for (const std::string& flag : words_of(SAFETILE_COMPILER_FLAGS)) words.push_back(flag);
  return words;
}

/// Changes whenever a precompiled header would.
std::string fingerprint(const Words& command, const Library& library, const std::string& header) {
  const auto stamp = [](const fs::path& file) {
    std::error_code absent;
    return std::hash<std::string>()(fmt::format("{} {} {}", file.string(), fs::file_size(file, absent),
                                                fs::last_write_time(file, absent).time_since_epoch().count()));
  };
  std::uint64_t hash = std::hash<std::string>()(header);
  for (const std::string& word : command) hash = scrambled(hash + std::hash<std::string>()(word));
  hash += stamp(command[0]);
  std::istringstream path{std::string(cache::variable("PATH"))};
  for (std::string folder; std::getline(path, folder, ':');) {
    if (access((fs::path(folder) / command[0]).c_str(), X_OK) != 0) continue;
    hash += stamp(fs::path(folder) / command[0]);
    break;
  }
  for (const fs::path& file : fs::recursive_directory_iterator(library.headers / "safetile")) hash += stamp(file);
  return fmt::format("{:016x}", hash);
}

/// Throws unless the folder is the user's alone, since what is in it becomes code.
void make_private_folder(const fs::path& folder) {
  fs::create_directories(folder.parent_path());
  mkdir(folder.c_str(), 0700);
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 022) != 0) {
    throw std::runtime_error("not a private folder");
  }
}

void remove_oldest(const fs::path& folder) {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder))
    entries.emplace(entry.last_write_time(), entry);
  std::size_t count = 0;
  for (const auto& [time, entry] : entries) {
    if (++count > most_precompiled_headers) fs::remove_all(entry);
  }
}

/// A file of `text` in the cache, with its precompiled form beside it.
fs::path precompiled(const std::string& text, Words command, const Library& library, const fs::path& log) {
  const fs::path all = cache::folder_path() / "port";
  make_private_folder(cache::folder_path());
  make_private_folder(all);
  const fs::path folder = all / fingerprint(command, library, text);
  fs::create_directory(folder);
  fs::last_write_time(folder, fs::file_time_type::clock::now());
  const fs::path header = folder / "runner.hpp";
  const fs::path result = folder / "runner.hpp.gch";

  const std::unique_ptr<FILE, int (*)(FILE*)> lock(std::fopen((folder / "lock").c_str(), "we"), std::fclose);
  if (!lock || flock(fileno(lock.get()), LOCK_EX) != 0) throw std::runtime_error("cannot lock the cache");
  if (fs::exists(result)) return header;
  remove_oldest(all);
  write_file(header, text);
  command.insert(command.end(), {"-x", "c++-header", header, "-o", folder / "draft"});
  if (!Child({.seconds = 300}, command, log).wait().empty()) throw std::runtime_error("cannot precompile");
  fs::rename(folder / "draft", result);
  return header;
}

}  // namespace

Library find_library() {
  std::error_code unknown_place;
  const fs::path programs = fs::read_symlink("/proc/self/exe", unknown_place).parent_path();
  const auto find = [&](const char* variable, const char* file, const char* installed, const char* built) {
    if (const fs::path given = cache::variable(variable); !given.empty()) return fs::absolute(given);
    // A build folder may lie beside another copy of the headers.
    const bool is_built_here = fs::equivalent(programs, SAFETILE_BUILT_LIBRARY, unknown_place);
    for (const fs::path& folder : {is_built_here ? fs::path(built) : programs / installed, fs::path(built)}) {
      if (fs::exists(folder / file, unknown_place)) return folder.lexically_normal();
    }
    throw CannotVerify(fmt::format("cannot find {}", file), fmt::format("set {} to the folder that has it", variable));
  };
  return {find("SAFETILE_INCLUDE_DIR", "safetile/ported.hpp", SAFETILE_INSTALLED_HEADERS, SAFETILE_SOURCE_HEADERS),
          find("SAFETILE_LIBRARY_DIR", "libsafetile.so", SAFETILE_INSTALLED_LIBRARY, SAFETILE_BUILT_LIBRARY)};
}

std::string carried_text(std::initializer_list<std::string_view> files) {
  const std::vector<Overlay> carried = carried_files();
  std::string text;
  for (const std::string_view file : files) {
    std::istringstream lines(std::ranges::find(carried, file, &Overlay::file)->text);
    for (std::string line; std::getline(lines, line);) {
      if (line != "#pragma once" && !line.starts_with("#include \"translate/")) text += line + '\n';
    }
  }
  return text;
}

Words runner_command(const fs::path& source, const fs::path& program) {
  const Library library = find_library();
  Words command = compiler_and_flags(library);
  const std::string text = carried_text({"verify/programs/arguments.hpp", "verify/programs/runner.hpp"});
  fs::path header = source.parent_path() / "runner.hpp";
  try {
    if (cache::is_on("SAFETILE_CACHE"))
      header = precompiled(text, command, library, source.parent_path() / "header.log");
    if (!fs::exists(header)) write_file(header, text);
  } catch (const std::runtime_error&) {
    write_file(header, text);  // The cache only saves time.
  }
  // Otherwise the linker would read all of LLVM, on which the library depends.
  command.insert(command.end(),
                 {"-include", header, source, "-o", program, "-L" + library.folder.string(), "-lsafetile",
                  "-Wl,--allow-shlib-undefined", "-Xlinker", "-rpath", "-Xlinker", library.folder});
  return command;
}

}  // namespace safetile::detail::port
