#include "translate/parse/compile_commands.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "translate/parse/sources.hpp"

namespace safetile::detail::port {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// As a shell splits it. LLVM's tokenizer would drop the backslash of nvcc's `\,` even inside quotes.
Words shell_words(const std::string& command) {
  Words words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char letter = command[i];
    if (quote == 0 && llvm::isSpace(letter)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = letter == '\\' && i + 1 < command.size() &&
                         (quote == 0 || (quote == '"' && llvm::StringRef("\"\\$`").contains(command[i + 1])));
    if (escapes) {
      words.back() += command[++i];
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      words.back() += letter;
    }
  }
  return words;
}

/// nvcc splits a value at each comma that is neither escaped nor quoted.
Words comma_list(const std::string& value) {
  Words items(1);
  bool quoted = false;
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '"') quoted = !quoted;
    if (value.compare(i, 2, "\\,") == 0) {
      items.back() += value[++i];
    } else if (value[i] == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += value[i];
    }
  }
  return items;
}

enum class Flag { folder, system_folder, include, define, undefine, standard, options_file, host_options, ignored };

struct Spelling {
  std::string_view name;
  Flag flag;
  bool joins = false;  ///< The value may follow with no `=` or space.
};

constexpr std::array spellings{Spelling{"-I", Flag::folder, true},
                               Spelling{"--include-path", Flag::folder},
                               Spelling{"-iquote", Flag::folder, true},
                               Spelling{"-isystem", Flag::system_folder, true},
                               Spelling{"--system-include", Flag::system_folder},
                               Spelling{"-include", Flag::include},
                               Spelling{"--pre-include", Flag::include},
                               Spelling{"-D", Flag::define, true},
                               Spelling{"--define-macro", Flag::define},
                               Spelling{"-U", Flag::undefine, true},
                               Spelling{"--undefine-macro", Flag::undefine},
                               Spelling{"-std", Flag::standard},
                               Spelling{"--std", Flag::standard},
                               Spelling{"-optf", Flag::options_file},
                               Spelling{"--options-file", Flag::options_file},
                               Spelling{"@", Flag::options_file, true},
                               Spelling{"-Xcompiler", Flag::host_options},
                               Spelling{"--compiler-options", Flag::host_options},
                               Spelling{"-Xptxas", Flag::ignored},
                               Spelling{"-Xlinker", Flag::ignored},
                               Spelling{"-o", Flag::ignored}};

/// Keeps what bears on parsing from a compiler's arguments.
struct FlagReader {
  fs::path folder;
  bool is_nvcc = false;
  Words flags = {};
  Words notes = {};

  void read(const Words& words, int depth = 0) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      for (const auto& [name, flag, joins] : spellings) {
        if (!words[i].starts_with(name)) continue;
        auto value = words[i].substr(name.size());
        if (value.empty() && i + 1 < words.size()) {
          value = words[++i];
        } else if (value.starts_with('=')) {
          value.erase(0, 1);
        } else if (!joins) {
          continue;
        }
        for (const auto& item : is_nvcc ? comma_list(value) : Words{value}) add(flag, item, depth);
        break;
      }
    }
  }

  void add(Flag flag, const std::string& value, int depth = 0) {
    constexpr int deepest_options_file = 8;
    if (value.empty() || depth > deepest_options_file) return;
    const auto path = full_path(value, folder);
    std::error_code error;
    switch (flag) {
      case Flag::folder:
      case Flag::system_folder:
        if (!is_toolkit(path)) flags.push_back((flag == Flag::folder ? "-I" : "-isystem") + path);
        break;
      case Flag::include: flags.push_back("-include" + (fs::exists(path, error) ? path : value)); break;
      case Flag::define: flags.push_back("-D" + value); break;
      case Flag::undefine: flags.push_back("-U" + value); break;
      case Flag::standard:
        // The prelude needs C++17, and GNU's dialects bring in types that the device lacks.
        if (const auto year = value.find("++2"); year != std::string::npos)
          flags.push_back("-std=c" + value.substr(year));
        break;
      case Flag::options_file:
        if (const auto text = read_source(path)) {
          read(shell_words(*text), depth + 1);
        } else {
          notes.push_back(fmt::format("the options file {} cannot be read, so its flags are missing", path));
        }
        break;
      case Flag::host_options: read(shell_words(value), depth + 1); break;
      case Flag::ignored: break;
    }
  }
};

/// Follows `#include` lines without preprocessing, which is quick enough for every file of a project.
class IncludeGraph {
 public:
  bool reaches(const std::string& file, const std::string& header, const Words& flags) {
    std::set<std::string> seen{file};
    for (Words pending{file}; !pending.empty();) {
      const fs::path includer = pending.back();
      pending.pop_back();
      for (const auto& name : names_in(includer)) {
        const auto found = resolve(name, includer.parent_path(), flags);
        if (found.empty()) continue;
        if (same_file(found, header)) return true;
        if (seen.insert(found).second) pending.push_back(found);
      }
    }
    return false;
  }

 private:
  static std::string resolve(const std::string& name, const fs::path& beside, const Words& flags) {
    std::error_code error;
    if (fs::is_regular_file(beside / name, error)) return full_path(name, beside);
    for (const auto& flag : flags) {
      if (!flag.starts_with("-I")) continue;
      if (const fs::path folder = flag.substr(2); fs::is_regular_file(folder / name, error))
        return full_path(name, folder);
    }
    return {};
  }

  const Words& names_in(const std::string& file) {
    const auto [entry, is_new] = names_.try_emplace(file);
    if (!is_new) return entry->second;
    const auto text = read_source(file).value_or("");
    for (llvm::StringRef line : llvm::split(text, '\n')) {
      line = line.ltrim();
      if (!line.consume_front("#") || !line.ltrim().starts_with("include")) continue;
      const auto open = line.find_first_of("\"<");
      if (open != llvm::StringRef::npos)
        entry->second.emplace_back(line.slice(open + 1, line.find_first_of("\">", open + 1)));
    }
    return entry->second;
  }

  std::map<std::string, Words> names_;
};

std::string find_database(const ParseOptions& options, const fs::path& file) {
  std::error_code error;
  if (const fs::path given = options.compile_commands; !given.empty()) {
    const auto path = fs::is_directory(given, error) ? given / "compile_commands.json" : given;
    if (!fs::is_regular_file(path, error)) throw InputError(fmt::format("there is no {}", path.string()));
    return full_path(path);
  }
  for (auto folder = file.parent_path();; folder = folder.parent_path()) {
    for (const auto& path : {folder / "compile_commands.json", folder / "build/compile_commands.json"}) {
      if (fs::is_regular_file(path, error)) return path;
    }
    if (!folder.has_relative_path()) return {};
  }
}

Compilation compilation_in(const nlohmann::json& entry, const fs::path& database) {
  const auto words =
      entry.contains("arguments") ? entry.at("arguments").get<Words>() : shell_words(entry.at("command"));
  FlagReader reader{.folder = full_path(entry.at("directory").get<std::string>(), database.parent_path())};
  // The compiler may come after a launcher such as ccache.
  for (const auto& word : llvm::ArrayRef(words).take_front(2)) reader.is_nvcc |= fs::path(word).stem() == "nvcc";
  reader.read(words);
  return {full_path(entry.at("file").get<std::string>(), reader.folder), reader.flags, reader.notes};
}

bool is_device_source(const fs::path& file) { return file.extension() == ".cu" || file.extension() == ".hip"; }

std::optional<Compilation> look_up(const std::string& file, const fs::path& database) {
  const auto entries = nlohmann::json::parse(read_source(database).value_or("")).get<std::vector<nlohmann::json>>();
  for (const auto& entry : entries) {
    const auto folder = database.parent_path() / entry.at("directory").get<std::string>();
    if (same_file(full_path(entry.at("file").get<std::string>(), folder), file)) return compilation_in(entry, database);
  }
  IncludeGraph graph;
  for (const bool on_device : {true, false}) {
    for (const auto& entry : entries) {
      if (is_device_source(entry.at("file").get<std::string>()) != on_device) continue;
      auto compilation = compilation_in(entry, database);
      if (graph.reaches(compilation.main_file, file, compilation.flags)) return compilation;
    }
  }
  return std::nullopt;
}

}  // namespace

Compilation compilation_of(const ParseOptions& options) {
  const auto file = full_path(options.file);
  Compilation compilation{file, {}, {}};
  if (const auto database = find_database(options, file); !database.empty()) {
    const bool was_given = !options.compile_commands.empty();
    try {
      if (auto found = look_up(file, database)) {
        compilation = std::move(*found);
        if (same_file(compilation.main_file, file)) compilation.main_file = file;
        const auto through = compilation.main_file == file ? "" : " through " + compilation.main_file;
        compilation.notes.push_back(fmt::format("read{} with the flags in {}", through, database));
      } else if (was_given) {
        compilation.notes.push_back(
            fmt::format("{} has no entry for this file, or for one that includes it", database));
      }
    } catch (const nlohmann::json::exception& error) {
      const auto message = fmt::format("{} is not a compilation database: {}", database, error.what());
      if (was_given) throw InputError(message);
      compilation.notes.push_back(message);
    }
    compilation.database = database;
  }
  // The user's folders are searched first, and the user's definitions have the last word.
  FlagReader reader{.folder = "."};
  for (const auto& folder : options.include_folders) reader.add(Flag::folder, folder);
  reader.flags.insert(reader.flags.end(), compilation.flags.begin(), compilation.flags.end());
  for (const auto& definition : options.definitions) reader.add(Flag::define, definition);
  if (!options.standard.empty())
    std::erase_if(reader.flags, [](const auto& flag) { return flag.starts_with("-std="); });
  reader.add(Flag::standard, options.standard);
  compilation.flags = std::move(reader.flags);
  return compilation;
}

std::string nearby_includer(const std::string& header, const std::vector<std::string>& flags) {
  const auto folder = fs::path(header).parent_path();
  std::set<std::string> sources;
  for (const auto& place : {folder, folder.parent_path(), folder.parent_path() / "src"}) {
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(place, error)) {
      if (is_device_source(entry.path()) && !same_file(entry.path(), header)) sources.insert(entry.path());
    }
  }
  IncludeGraph graph;
  auto with_own_folder = flags;
  with_own_folder.push_back("-I" + folder.string());
  // An includer that is itself included is likely to lack as much as the header does.
  std::string outermost;
  for (const auto& source : sources) {
    if (graph.reaches(source, outermost.empty() ? header : outermost, with_own_folder)) outermost = source;
  }
  return outermost;
}

}  // namespace safetile::detail::port
