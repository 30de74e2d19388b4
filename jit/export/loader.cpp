#include "jit/export/loader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <stdexcept>

#include "backends/gpu/runtime/device.hpp"
#include "backends/gpu/runtime/support_code.hpp"
#include "ir/diagnostics.hpp"
#include "jit/cache/archive.hpp"
#include "jit/cache/file.hpp"
#include "jit/cache/key.hpp"
#include "jit/export/format.hpp"
#include "jit/export/variants.hpp"
#include "jit/kernel_state.hpp"
#include "jit/targets.hpp"

namespace safetile {
namespace detail {
namespace {

struct Loaded {
  std::mutex mutex;
  std::vector<const StoredKernel*> kernels;  // Those of the newest file first.
  std::vector<std::unique_ptr<const StoredFile>> files;
  std::set<std::string> warnings;
};

Loaded& loaded() {
  static auto* const all = new Loaded;  // A static's destructor may launch.
  return *all;
}

std::string signature_of(std::string_view name, std::span<const Parameter> parameters) {
  std::vector<std::string> texts;
  for (const Parameter& parameter : parameters) texts.push_back(ir::to_string(parameter));
  return fmt::format("{}({})", name, fmt::join(texts, ", "));
}

/// The targets whose code a device runs, the best first.
std::vector<std::string> targets_of(Backend& backend) {
  if (const auto* const gpu = dynamic_cast<const gpu::GpuBackend*>(&backend)) return {gpu->chip().target.name};
  return backend.name() == "cpu" ? cpu_levels_here() : std::vector<std::string>();
}

/// A variant, or else why there is none.
struct Choice {
  const Variant* variant = nullptr;
  std::string why_not{};
};

Choice choose(const StoredKernel& kernel, Backend& backend, const ir::Specialization& facts, bool any_options) {
  const std::vector<std::string> runnable = targets_of(backend);
  const auto target = std::ranges::find_first_of(runnable, kernel.file->targets);
  if (target == runnable.end()) {
    return {.why_not = fmt::format("'{}' has code only for {}, and {} runs {}", kernel.file->path,
                                   fmt::join(kernel.file->targets, ", "), backend.name(),
                                   runnable.empty() ? "no exported code" : runnable.front())};
  }
  bool has_options = false;
  // Code for the compiler's own choice of options comes before code that was exported with others.
  for (const bool is_exact : {true, false}) {
    for (const Variant& variant : kernel.variants) {
      if (variant.target != *target || (variant.facts.options != facts.options && (is_exact || !any_options))) continue;
      has_options = true;
      if (serves(variant.facts, facts, kernel.parameters)) return {&variant};
    }
  }
  return {.why_not = fmt::format("'{}' has no code for {}; export a launch like this one", kernel.file->path,
                                 has_options ? "this kind of partition, grid or strides" : "these Options")};
}

Choice choose_for_source(const KernelState& kernel, Backend& backend, const ir::Specialization& facts) {
  std::unique_lock lock(loaded().mutex);
  const std::vector<const StoredKernel*> candidates = loaded().kernels;
  lock.unlock();
  if (candidates.empty() || targets_of(backend).empty()) return {};
  const std::string fingerprint = fingerprint_of(kernel.traced());
  Choice miss;
  for (const StoredKernel* stored : candidates) {
    if (stored->fingerprint == fingerprint) {
      if (miss = choose(*stored, backend, facts, false); miss.variant != nullptr) break;
    } else if (miss.why_not.empty() && stored->name == kernel.function().name) {
      miss.why_not = fmt::format("the one in '{}' has other source, types or constants", stored->file->path);
    }
  }
  return miss;
}

void warn_once(const std::string& message) {
  const std::lock_guard lock(loaded().mutex);
  if (loaded().warnings.insert(message).second) warn(message, "");
}

}  // namespace

std::string fingerprint_of(const ir::Function& traced) {
  ir::Function nameless = traced;
  nameless.name.clear();
  nameless.location = {};
  ir::walk(nameless.body, [](ir::Op& op) { op.location = {}; });
  std::string bytes;
  cache::encode(nameless, bytes);
  return cache::sha256(bytes);
}

std::shared_ptr<const Executable> load_exported(const KernelState& kernel,
                                                const std::shared_ptr<const ir::Function>& function, Backend& backend,
                                                const ir::Specialization& facts) {
  const StoredKernel* const stored = kernel.stored();
  const Choice choice = stored != nullptr ? choose(*stored, backend, facts, facts.options == Options())
                                          : choose_for_source(kernel, backend, facts);
  if (choice.variant != nullptr) {
    auto* const gpu = dynamic_cast<gpu::GpuBackend*>(&backend);
    if (gpu != nullptr) return gpu->load_binary(function, choice.variant->binary);
    return make_host_executable(function, load_exported_for_cpu(choice.variant->binary.artifacts.bytes));
  }
  if (stored != nullptr) ir::refuse(*function, {}, choice.why_not);
  if (!choice.why_not.empty()) warn_once(ir::describe(*function, {}, "it must be compiled, as " + choice.why_not));
  return nullptr;
}

StoredHandle find_stored(const StoredFile& file, std::string_view name, std::span<const Parameter> parameters) {
  std::vector<const StoredKernel*> found;
  std::vector<std::string> namesakes;
  std::set<std::string_view> names;
  for (const StoredKernel& kernel : file.kernels) {
    if (kernel.is_placed) continue;
    names.insert(kernel.name);
    if (kernel.name != name) continue;
    namesakes.push_back(signature_of(name, kernel.parameters));
    if (std::ranges::equal(kernel.parameters, parameters)) found.push_back(&kernel);
  }
  if (found.size() == 1) return found.front();
  const std::string wanted = signature_of(name, parameters);
  if (found.size() > 1) {
    throw FileError(fmt::format("'{}' has {} different kernels {}; export each under a name of its own", file.path,
                                found.size(), wanted));
  }
  if (namesakes.empty())
    throw FileError(fmt::format("'{}' has no kernel '{}'; it has: {}", file.path, name, fmt::join(names, ", ")));
  throw FileError(fmt::format("'{}' has no kernel {}; it has {}", file.path, wanted, fmt::join(namesakes, " and ")));
}

}  // namespace detail

const std::vector<std::string>& KernelFile::targets() const { return data_->targets; }

std::vector<std::string> KernelFile::signatures() const {
  std::vector<std::string> all;
  for (const detail::StoredKernel& kernel : data_->kernels)
    all.push_back(detail::signature_of(kernel.name, kernel.parameters));
  return all;
}

KernelFile load_kernels(const std::filesystem::path& path) {
  using namespace detail;
  auto file = std::make_unique<StoredFile>();
  try {
    decode_file(cache::read_plain_file(cache::File(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK))), *file);
  } catch (const std::runtime_error& error) {
    throw FileError(fmt::format("cannot load kernels from '{}': {}", path.string(), error.what()));
  }
  file->path = path.string();
  for (const SupportCode& code : file->support) gpu::provide_support_code(code.target, code.source, code.bytes);
  const std::lock_guard lock(loaded().mutex);
  for (StoredKernel& kernel : file->kernels) {
    kernel.file = file.get();
    loaded().kernels.insert(loaded().kernels.begin(), &kernel);
  }
  return Access::make<KernelFile>(*loaded().files.emplace_back(std::move(file)));
}

}  // namespace safetile
