#include "backends/cuda/nvrtc.hpp"

#include <cuda.h>
#include <fmt/core.h>
#include <nvrtc.h>
#include <safetile/errors.hpp>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "backends/common/shared_library.hpp"

namespace safetile::detail::cuda {
namespace {

constexpr int major_version = CUDA_VERSION / 1000;

Dependency dependency() {
  return {"NVRTC",
          fmt::format("install NVRTC from the CUDA {} toolkit, or add its folder to LD_LIBRARY_PATH", major_version)};
}

LibraryFile find_nvrtc() {
  const char* const chosen = secure_getenv("SAFETILE_NVRTC");
  if (chosen == nullptr || *chosen == '\0')
    return find_library(fmt::format("libnvrtc.so.{}", major_version), SAFETILE_CUDA_LIBRARY_DIR, dependency());
  if (const std::optional<LibraryFile> file = describe_file(chosen)) return *file;
  throw DeviceError(fmt::format("NVRTC is not available, as SAFETILE_NVRTC is '{}'; {}", chosen, dependency().remedy));
}

// Found once, so that the file which a cache key names is the one that compiles.
const LibraryFile& nvrtc_file() {
  static const auto* const file = new LibraryFile(find_nvrtc());
  return *file;
}

struct Nvrtc {
  SharedLibrary library{{nvrtc_file().path}, dependency()};

  SAFETILE_IMPORT(nvrtcVersion);
  SAFETILE_IMPORT(nvrtcGetErrorString);
  SAFETILE_IMPORT(nvrtcCreateProgram);
  SAFETILE_IMPORT(nvrtcDestroyProgram);
  SAFETILE_IMPORT(nvrtcCompileProgram);
  SAFETILE_IMPORT(nvrtcGetProgramLogSize);
  SAFETILE_IMPORT(nvrtcGetProgramLog);
  SAFETILE_IMPORT(nvrtcGetCUBINSize);
  SAFETILE_IMPORT(nvrtcGetCUBIN);
};

const Nvrtc& nvrtc() {
  static const auto* const api = new Nvrtc;  // A static's destructor may compile.
  return *api;
}

constinit std::atomic<bool> exited = false;

// Handlers run newest first, so this one runs just before the statics of NVRTC's first compile are destroyed.
void watch_for_exit() {
  [[maybe_unused]] static const int registered = std::atexit([] { exited = true; });
}

/// The number that stands just before `label` in a line; 0 if the line has no such label.
int number_before(std::string_view line, std::string_view label) {
  const std::size_t end = line.find(label);
  if (end == std::string_view::npos) return 0;
  const std::size_t begin = line.find_last_not_of("0123456789", end - 1) + 1;
  int number = 0;
  std::from_chars(line.data() + begin, line.data() + end, number);
  return number;
}

}  // namespace

void require_nvrtc() { nvrtc_file(); }

std::string nvrtc_identity() { return nvrtc_file().identity; }

std::string describe_nvrtc() {
  int major = 0;
  int minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  return fmt::format("NVRTC {}.{} ({})", major, minor, nvrtc_file().path);
}

Cubin compile_cubin(const std::string& source, std::string_view name, std::string_view architecture, Purpose purpose) {
  if (exited) {
    throw CompileError(fmt::format(
        "kernel '{}': NVRTC has shut down, as the process is exiting; run it or st::precompile it before main returns",
        name));
  }
  const Nvrtc& api = nvrtc();
  Cubin cubin;
  const auto check = [&](nvrtcResult result) {
    if (result == NVRTC_SUCCESS) return;
    throw CompileError(fmt::format("kernel '{}': NVRTC could not compile it for {} ({})\n{}", name, architecture,
                                   api.nvrtcGetErrorString(result), cubin.log));
  };

  nvrtcProgram program = nullptr;
  check(api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> destroy(&program, api.nvrtcDestroyProgram);

  const std::string target = fmt::format("--gpu-architecture={}", architecture);
  std::vector options{target.c_str(), "--minimal", "--generate-line-info"};
  if (purpose == Purpose::inspection) options.push_back("--ptxas-options=-v");
  if (purpose != Purpose::support) options.push_back("--no-cache");
  const nvrtcResult compiled = api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  watch_for_exit();

  std::size_t size = 0;
  check(api.nvrtcGetProgramLogSize(program, &size));
  cubin.log.resize(size);
  check(api.nvrtcGetProgramLog(program, cubin.log.data()));
  std::erase(cubin.log, '\0');
  check(compiled);

  check(api.nvrtcGetCUBINSize(program, &size));
  cubin.bytes.resize(size);
  check(api.nvrtcGetCUBIN(program, reinterpret_cast<char*>(cubin.bytes.data())));
  return cubin;
}

void read_ptxas_report(const std::string& log, Resources& resources) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("ptxas")) continue;
    const auto says = [&](std::string_view words) { return line.find(words) != std::string::npos; };
    if (line.starts_with("ptxas warning") || says("Potential Performance Loss")) {
      resources.warnings.push_back(line);
      continue;
    }
    resources.registers = std::max(resources.registers, number_before(line, " registers"));
    // The frame holds what is spilled, and arrays that could not stay in registers.
    resources.spill_bytes = std::max(resources.spill_bytes, number_before(line, " bytes stack frame"));
  }
}

}  // namespace safetile::detail::cuda
