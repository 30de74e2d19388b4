#include "jit/dump.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cctype>
#include <cstdlib>
#include <filesystem>

#include "ir/passes/optimize.hpp"
#include "ir/printer.hpp"
#include "jit/cache/file.hpp"
#include "jit/cache/key.hpp"
#include "jit/targets.hpp"
#include "runtime/process.hpp"

namespace safetile::detail {
namespace {

std::string as_file_name(std::string_view text) {
  std::string name;
  for (const char letter : text) name += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
  return name;
}

std::string describe(const Resources& resources, const ir::Function& optimized) {
  std::string text;
  if (resources.threads > 0) {
    text = fmt::format(
        "threads: {}\nregisters: {}\nspill_bytes: {}\nshared_bytes: {}\nstages: {}\ncluster: {}\nschedule: {}\n",
        resources.threads, resources.registers, resources.spill_bytes, resources.shared_bytes, resources.stages,
        resources.cluster, resources.schedule);
  }
  for (const std::string& check : list_checks(optimized)) text += "check: " + check + "\n";
  for (const std::string& warning : resources.warnings) text += "warning: " + warning + "\n";
  return text;
}

}  // namespace

Dump::Dump(const ir::Function& traced, const ir::Specialization& specialization, std::string_view target) {
  const char* const root = secure_getenv("SAFETILE_DUMP");
  if (root == nullptr || *root == '\0') return;
  // The hash tells apart kernels of one name, and is the same for every build, so that two dumps can be compared.
  folder_ = fmt::format("{}/{}-{}-{:.12}", root, as_file_name(traced.name), as_file_name(target),
                        cache::make_key(traced, specialization, target, ""));
  write("1-traced.ir", ir::print(traced));
}

void Dump::write(std::string_view file, std::string_view content) const {
  if (!is_on()) return;
  const std::string path = fmt::format("{}/{}", folder_, file);
  try {
    std::filesystem::create_directories(folder_);
    cache::File(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)).write(content);
  } catch (const std::system_error& error) {
    static constinit std::atomic<bool> warned = false;
    if (!warned.exchange(true)) warn("SAFETILE_DUMP: cannot write ", path + ": " + error.code().message());
  }
}

ir::Function Dump::optimize(const ir::Function& traced, const ir::Specialization& specialization) const {
  ir::Function optimized = ir::optimize(traced, specialization);
  if (is_on()) write("2-optimized.ir", ir::print(optimized));
  return optimized;
}

void Dump::write_binary(std::string_view extension, const Artifacts& artifacts, const ir::Function& optimized) const {
  if (!is_on()) return;
  write(fmt::format("6-binary.{}", extension),
        {reinterpret_cast<const char*>(artifacts.bytes.data()), artifacts.bytes.size()});
  write("7-resources.txt", describe(artifacts.resources, optimized));
}

gpu::StageWriter Dump::stage_writer() const {
  if (!is_on()) return {};
  return [this](std::string_view file, std::string_view content) { write(file, content); };
}

}  // namespace safetile::detail
