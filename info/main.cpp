// safetile-info: what this machine can run, and for what it cannot, why.
#include <fmt/format.h>
#include <safetile/export.hpp>

#include <cstdio>
#include <functional>
#include <span>
#include <string_view>

#include "backends/gpu/runtime/device.hpp"
#include "jit/targets.hpp"

namespace {

namespace st = safetile;
namespace detail = st::detail;

constexpr std::string_view usage = R"(usage: safetile-info [--version | FILE]
Lists the back ends, their libraries and the devices, and says what to install for each that is missing.
With a file of exported kernels, checks it and lists what it holds.
)";

void print_row(std::string_view name, const std::function<std::string()>& describe) {
  try {
    fmt::print("  {:<14} {}\n", name, describe());
  } catch (const st::Error& error) {
    fmt::print("  {:<14} missing: {}\n", name, error.what());
  }
}

std::string describe_device(const st::Device& device) {
  const detail::Backend& backend = detail::backend_of(device);
  if (const auto* const gpu = dynamic_cast<const detail::gpu::GpuBackend*>(&backend)) {
    return fmt::format("{}, {}, {} multiprocessors, {} KiB of shared memory", gpu->model(), gpu->chip().target.name,
                       gpu->processors(), gpu->shared_bytes() / 1024);
  }
  const std::string_view model = backend.model();
  const std::size_t colon = model.find(": ");
  return fmt::format("{}, {}, {} threads", colon != std::string_view::npos ? model.substr(colon + 2) : model,
                     detail::find_cpu_level("cpu").value_or("no level to export for"), device.processors());
}

void print_gpus(std::string_view vendor, int count, st::Device (*open)(int)) {
  for (int index = 0; index < count; ++index)
    print_row(fmt::format("{}:{}", vendor, index), [&] { return describe_device(open(index)); });
}

void print_machine() {
  fmt::print("safetile {}\n\nback ends\n", SAFETILE_VERSION);
  print_row("reference", [] { return "built in"; });
  print_row("cpu compiler", detail::describe_llvm);
  print_row("cuda compiler", detail::describe_nvrtc);
  print_row("cuda driver", detail::describe_cuda_driver);
  print_row("amd compiler", detail::describe_amd_compiler);
  print_row("amd runtime", detail::describe_hip);

  fmt::print("\ndevices\n");
  print_gpus("cuda", detail::count_cuda_gpus(), st::Device::cuda);
  print_gpus("amd", detail::count_amd_gpus(), st::Device::amd);
  print_row("cpu", [] { return describe_device(st::Device::cpu()); });
  print_row("reference", [] { return "a slow interpreter"; });
  fmt::print("\n");
  print_row("Device::best()", [] { return st::Device::best().name(); });
}

void print_file(const char* path) {
  const st::KernelFile file = st::load_kernels(path);
  fmt::print("targets: {}\n", fmt::join(file.targets(), ", "));
  for (const std::string& signature : file.signatures()) fmt::print("{}\n", signature);
}

int run(std::span<char*> words) {
  const std::string_view word = words.empty() ? "" : words[0];
  if (words.empty()) {
    print_machine();
  } else if (word == "--help" || word == "-h") {
    fmt::print("{}", usage);
  } else if (word == "--version") {
    fmt::print("safetile {}\n", SAFETILE_VERSION);
  } else if (words.size() > 1 || word.starts_with('-')) {
    fmt::print(stderr, "{}", usage);
    return 2;
  } else {
    print_file(words[0]);
  }
  return 0;
}

}  // namespace

int main(int count, char** words) {
  try {
    return run(std::span(words, count).subspan(1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "safetile-info: %s\n", error.what());
    return 1;
  }
}
