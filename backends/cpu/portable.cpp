#include "backends/cpu/portable.hpp"

#include <fmt/core.h>
#include <safetile/errors.hpp>

#include <system_error>

#include "backends/common/workspace.hpp"
#include "backends/cpu/entry.hpp"

namespace safetile::detail::cpu {

std::vector<Level> levels() {
#if defined(__x86_64__)
  return {{"x86-64-v4", "x86-64-v4", "+avx,+avx2,+f16c,+avx512f", __builtin_cpu_supports("x86-64-v4") != 0},
          {"x86-64-v3", "x86-64-v3", "+avx,+avx2,+f16c", __builtin_cpu_supports("x86-64-v3") != 0},
          {"x86-64-v2", "x86-64-v2", "", __builtin_cpu_supports("x86-64-v2") != 0},
          {"x86-64", "x86-64", "", true}};
#elif defined(__aarch64__)
  return {{"aarch64", "generic", "+neon", true}};
#else
  return {};
#endif
}

std::vector<std::byte> link_library(std::span<const std::byte> object) {
  try {
    const Workspace folder;
    folder.write("kernel.o", {reinterpret_cast<const char*>(object.data()), object.size()});
    // safetile's own symbols may be hidden from the library, as they are in Python, so the loader fills in a pointer.
    folder.write("print.c", fmt::format("void (*{1})(const char*, const void*);\n"
                                        "void {0}(const char* format, const void* values) {{ {1}(format, values); }}\n",
                                        print_symbol, print_pointer_symbol));
    if (!folder.make("kernel.so", {"cc", "-shared", "-fPIC", "-O2", "-s", "-nostartfiles", "-Wl,--no-undefined",
                                   "-Wl,-Bsymbolic,-z,noexecstack,-z,noseparate-code", "kernel.o", "print.c", "-lm"})) {
      throw CompileError("cc could not link a kernel for export:\n" + folder.read("log"));
    }
    const std::string library = folder.read("kernel.so");
    const auto bytes = std::as_bytes(std::span(library));
    return {bytes.begin(), bytes.end()};
  } catch (const std::system_error& error) {
    throw CompileError(fmt::format("exporting for the CPU needs a C compiler, cc, to link with: {}", error.what()));
  }
}

}  // namespace safetile::detail::cpu
