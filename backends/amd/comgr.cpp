#include "backends/amd/comgr.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>

namespace safetile::detail::amd {
namespace {

constexpr std::array library_names{"libamd_comgr.so.3", "libamd_comgr.so.2"};

Dependency dependency() { return {"comgr", "it is a part of ROCm"}; }
std::string isa_name(const std::string& target) { return "amdgcn-amd-amdhsa--" + target; }

// The interface is declared here, so that one build works with versions 2 and 3 and needs the header of neither.
using Status = int;
using Handle = std::uint64_t;
enum class Kind : int { source = 1, log = 5, executable = 8 };  // NOLINT(performance-enum-size)

/// What version 3 numbered anew.
struct Numbers {
  int hip;
  int compile;
  int generate_assembly;
  int assemble;
  int link;
};
constexpr Numbers version_2{.hip = 4, .compile = 2, .generate_assembly = 7, .assemble = 10, .link = 9};
constexpr Numbers version_3{.hip = 3, .compile = 2, .generate_assembly = 5, .assemble = 8, .link = 7};

struct Comgr {
  SharedLibrary library;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that is declared.
#define SAFETILE_COMGR(name, ...)        \
  std::add_pointer_t<__VA_ARGS__> name = \
      reinterpret_cast<std::add_pointer_t<__VA_ARGS__>>(library.find("amd_comgr_" #name))
  SAFETILE_COMGR(get_version, void(std::size_t*, std::size_t*));
  SAFETILE_COMGR(get_isa_count, Status(std::size_t*));
  SAFETILE_COMGR(get_isa_name, Status(std::size_t, const char**));
  SAFETILE_COMGR(create_data, Status(Kind, Handle*));
  SAFETILE_COMGR(release_data, Status(Handle));
  SAFETILE_COMGR(set_data, Status(Handle, std::size_t, const char*));
  SAFETILE_COMGR(set_data_name, Status(Handle, const char*));
  SAFETILE_COMGR(get_data, Status(Handle, std::size_t*, char*));
  SAFETILE_COMGR(create_data_set, Status(Handle*));
  SAFETILE_COMGR(destroy_data_set, Status(Handle));
  SAFETILE_COMGR(data_set_add, Status(Handle, Handle));
  SAFETILE_COMGR(action_data_get_data, Status(Handle, Kind, std::size_t, Handle*));
  SAFETILE_COMGR(create_action_info, Status(Handle*));
  SAFETILE_COMGR(destroy_action_info, Status(Handle));
  SAFETILE_COMGR(action_info_set_isa_name, Status(Handle, const char*));
  SAFETILE_COMGR(action_info_set_language, Status(Handle, int));
  SAFETILE_COMGR(action_info_set_option_list, Status(Handle, const char**, std::size_t));
  SAFETILE_COMGR(action_info_set_logging, Status(Handle, bool));
  SAFETILE_COMGR(do_action, Status(int, Handle, Handle, Handle));
#undef SAFETILE_COMGR

  std::pair<std::size_t, std::size_t> version() const {
    std::pair<std::size_t, std::size_t> numbers;
    get_version(&numbers.first, &numbers.second);
    return numbers;
  }
};

const Comgr& open_comgr(const std::string& path) {
  static std::mutex mutex;
  static auto* const opened = new std::map<std::string, Comgr>;  // A static's destructor may compile.
  const std::lock_guard lock(mutex);
  if (!opened->contains(path)) opened->emplace(path, Comgr{SharedLibrary({path}, dependency())});
  return opened->at(path);
}

constinit std::atomic<bool> exited = false;

class Compilation {
 public:
  Compilation(const Comgr& api, const Job& job) : api_(api), job_(job) {}
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() {
    for (const auto& [handle, release] : owned_) release(handle);
  }

  CodeObject run() {
    const Numbers& numbers = api_.version().first == 2 ? version_2 : version_3;
    const Handle bitcode = act(numbers.compile, source("kernel.hip", job_.source), job_.options, numbers.hip);
    CodeObject object;
    // The bitcode is optimised already.
    object.assembly = content(
        act(numbers.generate_assembly, bitcode, {"-O3", "-Xclang", "-disable-llvm-passes", "-mcode-object-version=5"}),
        Kind::source);
    const Handle relocatable = act(numbers.assemble, source("kernel.s", object.assembly), {});
    const std::string linked = content(act(numbers.link, relocatable, {}), Kind::executable);
    const auto bytes = std::as_bytes(std::span(linked));
    object.bytes.assign(bytes.begin(), bytes.end());
    return object;
  }

 private:
  void check(Status status, std::string_view log = "") const {
    if (status == 0) return;
    throw CompileError(fmt::format("kernel '{}': comgr could not compile it for {} (status {})\n{}", job_.kernel,
                                   job_.target, status, log));
  }

  template <class Create, class... Arguments>
  Handle make(Status (*release)(Handle), Create create, Arguments... arguments) {
    Handle handle = 0;
    check(create(arguments..., &handle));
    owned_.emplace_back(handle, release);
    return handle;
  }

  Handle source(const char* file, std::string_view text) {
    const Handle data = make(api_.release_data, api_.create_data, Kind::source);
    check(api_.set_data(data, text.size(), text.data()));
    check(api_.set_data_name(data, file));
    const Handle set = make(api_.destroy_data_set, api_.create_data_set);
    check(api_.data_set_add(set, data));
    return set;
  }

  std::string content(Handle set, Kind kind) {
    const Handle data = make(api_.release_data, api_.action_data_get_data, set, kind, 0);
    std::size_t size = 0;
    check(api_.get_data(data, &size, nullptr));
    std::string text(size, '\0');
    check(api_.get_data(data, &size, text.data()));
    return text;
  }

  Handle act(int action, Handle input, const std::vector<std::string>& options, int language = 0) {
    const Handle info = make(api_.destroy_action_info, api_.create_action_info);
    std::vector<const char*> list;
    for (const std::string& option : options) list.push_back(option.c_str());
    check(api_.action_info_set_isa_name(info, isa_name(job_.target).c_str()));
    check(api_.action_info_set_language(info, language));
    check(api_.action_info_set_option_list(info, list.data(), list.size()));
    check(api_.action_info_set_logging(info, true));
    const Handle output = make(api_.destroy_data_set, api_.create_data_set);
    if (const Status status = api_.do_action(action, info, input, output); status != 0)
      check(status, content(output, Kind::log));
    return output;
  }

  const Comgr& api_;
  const Job& job_;
  std::vector<std::pair<Handle, Status (*)(Handle)>> owned_;
};

}  // namespace

std::optional<LibraryFile> find_comgr(const std::vector<std::string>& rocm_folders) {
  for (const std::string& folder : rocm_folders) {
    for (const char* name : library_names) {
      if (auto file = describe_file(fmt::format("{}/lib/{}", folder, name))) return file;
    }
  }
  for (const char* name : library_names) {
    try {
      return find_library(name, rocm_folders.back() + "/lib64", dependency());
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the other name, or Clang, may do.
    }
  }
  return std::nullopt;
}

std::string why_comgr_cannot(const std::string& path, const std::string& target) {
  if (exited) return "comgr has shut down, as the process is exiting";
  try {
    const Comgr& api = open_comgr(path);
    const auto [major, minor] = api.version();
    const std::string described = fmt::format("comgr {}.{} at {}", major, minor, path);
    if (major != 3 && (major != 2 || minor < 8)) return described + " is not of a version from 2.8 to 3";
    std::size_t count = 0;
    api.get_isa_count(&count);
    for (std::size_t i = 0; i < count; ++i) {
      const char* name = nullptr;
      if (api.get_isa_name(i, &name) == 0 && name == isa_name(target)) return "";
    }
    return described + " does not know it";
  } catch (const DeviceError& error) {
    return error.what();
  }
}

CodeObject compile_with_comgr(const std::string& path, const Job& job) {
  CodeObject object = Compilation(open_comgr(path), job).run();
  // Handlers run newest first, so this one runs just before the statics of the first compile are destroyed.
  [[maybe_unused]] static const int registered = std::atexit([] { exited = true; });
  return object;
}

}  // namespace safetile::detail::amd
