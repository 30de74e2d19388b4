#include "translate/parse/parse.hpp"

#include <clang/AST/Decl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "translate/parse/block_sizes.hpp"
#include "translate/parse/compile_commands.hpp"
#include "translate/parse/definitions.hpp"
#include "translate/parse/sources.hpp"

namespace safetile::detail::port {
namespace {

/// A dispatch over sizes and types can instantiate a template a hundred times.
constexpr std::size_t most_instantiations = 4;

bool has_arguments(const std::string& name) { return name.find('<') != std::string::npos; }

/// An instantiation that the file may lack.
struct Request {
  std::string spelling;
  std::string flag_value;  ///< As the user gave it. Empty for one taken from a launch that has errors.
  Probed result = {};
};

struct Source {
  Compilation compilation;
  std::vector<Overlay> overlays;
  std::string text;

  Source(const ParseOptions& options, Compilation how) : compilation(std::move(how)) {
    for (const auto& overlay : options.overlays)
      overlays.push_back({full_path(overlay.file), normalized(overlay.text)});
    text_of(full_path(options.file));
    text = text_of(compilation.main_file);
  }

  std::string text_of(const std::string& file) const {
    for (const auto& overlay : llvm::reverse(overlays)) {
      if (same_file(overlay.file, file)) return overlay.text;
    }
    if (auto on_disk = read_source(file)) return std::move(*on_disk);
    std::error_code error;
    throw InputError(
        fmt::format("cannot read {}: {}", file,
                    std::filesystem::exists(file, error) ? "it is not a readable file" : "there is no such file"));
  }

  Reading read_with(std::vector<Request>& requests) const {
    auto all = overlays;
    all.push_back({compilation.main_file, requests.empty() ? text : text + "\n"});
    for (std::size_t i = 0; i < requests.size(); ++i) all.back().text += probe(i, requests[i].spelling);
    auto reading = read(compilation.main_file, compilation.flags, all);
    for (std::size_t i = 0; i < requests.size(); ++i) requests[i].result = probed(i, reading);
    return reading;
  }
};

bool is_asked_for(const Definition& definition, const ParseOptions& options) {
  return options.kernels.empty() ||
         std::ranges::any_of(options.kernels, [&](const auto& name) { return definition.is_named(name); });
}

/// Adds the scopes that a request lacks, and requests for launches that Clang gave up on. Returns whether any changed.
bool improve(std::vector<Request>& requests, const Reading& reading, const ParseOptions& options) {
  bool changed = false;
  std::optional<HostCode> code;
  for (const auto& definition : definitions_in(reading)) {
    if (!definition.is_template || !is_asked_for(definition, options)) continue;
    bool is_requested = false;
    for (auto& request : requests) {
      if (!definition.is_named(request.spelling)) continue;
      is_requested = true;
      auto qualified = definition.qualified_name + request.spelling.substr(request.spelling.find('<'));
      if (request.result.kernel || qualified == request.spelling) continue;
      request.spelling = std::move(qualified);
      changed = true;
    }
    if (is_requested || !definition.instantiations.empty()) continue;
    if (!code) code.emplace(reading);
    for (const auto& arguments : arguments_of_lost_launches(definition.name, *code)) {
      requests.push_back({definition.qualified_name + arguments, {}});
      changed = true;
    }
  }
  return changed;
}

/// Turns the file's definitions into the kernels that were asked for.
class Listing {
 public:
  Listing(const Reading& reading, const std::vector<Request>& requests, const ParseOptions& options, ParsedFile& parsed)
      : reading_(reading), requests_(requests), options_(options), parsed_(parsed), code_(reading), uses_(reading) {}

  void add(const Definition& definition) {
    if (std::ranges::count(parsed_.kernel_names, definition.qualified_name) == 0) {
      parsed_.kernel_names.push_back(definition.qualified_name);
    }
    if (definition.is_template) {
      add_template(definition);
    } else if (auto kernel = kernel_of(definition, definition.function); is_selected(definition, kernel)) {
      examine(kernel, definition);
      parsed_.kernels.push_back(std::move(kernel));
    }
  }

  bool has_matched(const std::string& name) const { return matched_.contains(name); }

 private:
  Kernel kernel_of(const Definition& definition, const clang::FunctionDecl* function) {
    Kernel kernel;
    kernel.declaration = function;
    kernel.spelling = function ? spelling_of(*function) : definition.qualified_name;
    kernel.place = reading_.place_of(function ? function->getLocation() : definition.location);
    const auto name = function ? identifier_of(*function) : definition.name;
    kernel.name = name;
    for (int number = 2; !names_.insert(kernel.name).second; ++number) kernel.name = fmt::format("{}_{}", name, number);
    return kernel;
  }

  template <class Test>
  bool match(const std::vector<std::string>& names, Test test) {
    bool any = false;
    for (const auto& name : names) {
      if (!test(name)) continue;
      matched_.insert(name);
      any = true;
    }
    return any;
  }

  bool is_selected(const Definition& definition, const Kernel& kernel) {
    return options_.kernels.empty() || match(options_.kernels, [&](const std::string& name) {
      return name == kernel.name || name == kernel.spelling || (!has_arguments(name) && definition.is_named(name));
    });
  }

  /// Whether a flag names this very instantiation.
  bool is_singled_out(const Definition& definition, const Kernel& kernel) {
    const auto names_it = [&](const std::string& name) {
      return name == kernel.name || std::ranges::any_of(requests_, [&](const Request& request) {
        return request.flag_value == name && request.result.kernel == kernel.declaration;
      });
    };
    const bool is_instantiated = match(options_.instantiations, names_it) && is_asked_for(definition, options_);
    return match(options_.kernels, names_it) || is_instantiated;
  }

  void add_template(const Definition& definition) {
    const auto first = parsed_.kernels.size();
    std::vector<std::string> left_out;
    for (std::size_t taken = 0; const auto* function : definition.instantiations) {
      auto kernel = kernel_of(definition, function);
      if (!is_singled_out(definition, kernel)) {
        if (!is_selected(definition, kernel)) continue;
        if (++taken > most_instantiations) {
          left_out.push_back(kernel.spelling);
          continue;
        }
      }
      examine(kernel, definition);
      parsed_.kernels.push_back(std::move(kernel));
    }
    if (!left_out.empty()) {
      parsed_.notes.push_back(fmt::format("{} more instantiations of {} are left out; ask for one as in --kernel '{}'",
                                          left_out.size(), definition.name, left_out.front()));
    }
    for (const auto& request : requests_) {
      if (request.result.kernel || request.flag_value.empty() || !definition.is_named(request.flag_value)) continue;
      matched_.insert(request.flag_value);
      refuse_template(definition, request.flag_value, "an instantiation that fails: " + request.result.error,
                      "give each template argument, as in " + example_of(definition));
    }
    const auto names_it = [&](const std::string& name) { return definition.is_named(name); };
    const bool is_asked = match(options_.kernels, names_it) || options_.kernels.empty();
    if (is_asked && parsed_.kernels.size() == first) {
      refuse_template(definition, definition.qualified_name, "a template that this file does not instantiate",
                      "give its arguments with " + example_of(definition));
    }
  }

  static std::string example_of(const Definition& definition) {
    return fmt::format("--instantiate '{}<{}>'", definition.qualified_name, fmt::join(definition.parameters, ", "));
  }

  void refuse_template(const Definition& definition, const std::string& spelling, std::string construct,
                       std::string advice) {
    auto kernel = kernel_of(definition, definition.function);
    kernel.spelling = spelling;
    kernel.refusal = {kernel.place, std::move(construct), std::move(advice)};
    // No arguments would help a template that has errors of its own.
    if (const auto error = uses_.uses_of(*definition.function).error) kernel.refusal = refusal_for(*error, reading_);
    parsed_.kernels.push_back(std::move(kernel));
  }

  void examine(Kernel& kernel, const Definition& definition) {
    const auto uses = kernel.declaration ? uses_.uses_of(*kernel.declaration) : Uses{.error = error_near(definition)};
    if (uses.error) {
      kernel.refusal = refusal_for(*uses.error, reading_);
    } else {
      choose_sizes(kernel, uses, code_, options_);
    }
  }

  ParseError error_near(const Definition& definition) const {
    ParseError nearest{definition.location, "the head of this kernel"};
    const int line = reading_.place_of(definition.location).line;
    for (const auto& error : reading_.errors) {
      if (reading_.is_before(error.location, definition.location) || reading_.place_of(error.location).line == line) {
        nearest = error;
        if (reading_.place_of(error.location).line == line) break;
      }
    }
    return nearest;
  }

  const Reading& reading_;
  const std::vector<Request>& requests_;
  const ParseOptions& options_;
  ParsedFile& parsed_;
  HostCode code_;
  UseFinder uses_;
  std::set<std::string> names_{"st", "std", "safetile"};  ///< A port's code needs these for the namespaces.
  std::set<std::string> matched_;
};

std::vector<Request> requests_of(const ParseOptions& options) {
  std::vector<Request> requests;
  for (const auto& spelling : options.instantiations) {
    if (!has_arguments(spelling)) {
      throw InputError(fmt::format("--instantiate {0} has no template arguments; write '{0}<...>'", spelling));
    }
    requests.push_back({spelling, spelling});
  }
  for (const auto& name : options.kernels) {
    if (has_arguments(name) && std::ranges::count(options.instantiations, name) == 0) requests.push_back({name, name});
  }
  return requests;
}

ParsedFile parse_as(const Compilation& compilation, const ParseOptions& options) {
  const Source source(options, compilation);
  auto requests = requests_of(options);
  auto reading = source.read_with(requests);
  if (improve(requests, reading, options)) reading = source.read_with(requests);

  ParsedFile parsed;
  parsed.unit = reading.unit;
  parsed.main_file = source.compilation.main_file;
  parsed.compile_commands = source.compilation.database;
  parsed.flags = source.compilation.flags;
  parsed.skipped_includes = reading.skipped_includes;
  parsed.files_read = reading.files;
  parsed.notes = source.compilation.notes;
  if (reading.is_hip) parsed.notes.emplace_back("HIP is read as for a device whose warps have 32 lanes");

  const auto file = full_path(options.file);
  Listing listing(reading, requests, options, parsed);
  for (const auto& definition : definitions_in(reading)) {
    // A header's includer has kernels of its own, which were not asked for.
    if (parsed.main_file == file || same_file(reading.place_of(definition.location).file, file))
      listing.add(definition);
  }
  for (const auto& name : options.kernels) {
    if (!listing.has_matched(name)) parsed.unknown_kernels.push_back(name);
  }
  for (const auto& name : options.instantiations) {
    if (!listing.has_matched(name)) parsed.unknown_kernels.push_back(name);
  }
  return parsed;
}

/// How many definitions gave a kernel, and how many gave one whose block is known.
std::pair<std::size_t, std::size_t> yield_of(const ParsedFile& parsed, const std::string& file) {
  std::set<int> usable;
  std::set<int> sized;
  for (const auto& kernel : parsed.kernels) {
    if (kernel.refusal || !same_file(kernel.place.file, file)) continue;
    usable.insert(kernel.place.line);
    if (kernel.block_origin != BlockOrigin::assumed) sized.insert(kernel.place.line);
  }
  return {usable.size(), sized.size()};
}

}  // namespace

ParsedFile parse(const ParseOptions& options) {
  if (options.block && !is_valid_block(*options.block)) {
    throw InputError(fmt::format("a block cannot be ({}): it has 1 to 1024 threads, at most 64 of them along z",
                                 fmt::join(*options.block, ", ")));
  }
  auto compilation = compilation_of(options);
  auto alone = parse_as(compilation, options);

  // A header may leave its types, its instantiations and its launches to the file that includes it.
  const auto file = full_path(options.file);
  const auto is_lacking = [](const Kernel& kernel) {
    return kernel.refusal || kernel.block_origin == BlockOrigin::assumed;
  };
  if (alone.main_file != file || !options.overlays.empty() || std::ranges::none_of(alone.kernels, is_lacking))
    return alone;
  compilation.main_file = nearby_includer(file, compilation.flags);
  if (compilation.main_file.empty()) return alone;
  compilation.notes.push_back(fmt::format("read through {}, which includes this file", compilation.main_file));
  auto through = parse_as(compilation, options);
  return yield_of(through, file) > yield_of(alone, file) ? through : alone;
}

}  // namespace safetile::detail::port
