#include "translate/parse/sources.hpp"

#include <fmt/format.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/ConvertUTF.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace safetile::detail::port {
namespace {

std::string as_utf8(std::string text) {
  const llvm::ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, converted)) return converted;
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const auto* at = reinterpret_cast<const llvm::UTF8*>(text.data());
  if (llvm::isLegalUTF8String(&at, at + text.size())) return text;
  for (const unsigned char latin1 : text) {
    if (latin1 >= 0x80) converted += static_cast<char>(0xc0 | latin1 >> 6);
    converted += static_cast<char>(latin1 >= 0x80 ? 0x80 | (latin1 & 0x3f) : latin1);
  }
  return converted;
}

/// If three of `bracket` start at `at` with only blanks between, gives the offset after them.
std::optional<std::size_t> end_of_chevron(const std::string& text, std::size_t at, char bracket) {
  for (int count = 0; count < 3; ++count, ++at) {
    at = text.find_first_not_of(" \t", at);
    if (at == std::string::npos || text[at] != bracket) return std::nullopt;
  }
  return at;
}

void close_up_chevrons(std::string& text) {
  const auto close_up = [&](std::size_t begin, std::size_t end) {
    text.replace(begin, end - begin, std::string(3, text[begin]) + std::string(end - begin - 3, ' '));
  };
  for (auto open = text.find('<'); open != std::string::npos; open = text.find('<', open + 1)) {
    const auto opened = end_of_chevron(text, open, '<');
    if (!opened) continue;
    const auto before = std::string_view(text).substr(0, open);
    if (before.ends_with("operator") || before.ends_with("operator ")) continue;
    for (auto close = *opened; close < text.size() && text[close] != ';'; ++close) {
      const auto closed = text[close] == '>' ? end_of_chevron(text, close, '>') : std::nullopt;
      const auto next = closed ? text.find_first_not_of(" \t\n\\", *closed) : std::string::npos;
      if (next == std::string::npos || text[next] != '(') continue;
      close_up(open, *opened);
      close_up(close, *closed);
      break;
    }
  }
}

/// Toolkit headers that add nothing to one of the prelude's.
struct Aliases {
  const char* header;
  std::vector<const char*> names;
};

}  // namespace

std::string normalized(std::string text) {
  text = as_utf8(std::move(text));
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  close_up_chevrons(text);
  // Inside a function, nvcc allows this pair and Clang does not.
  for (const std::string_view pair : {"__device__ __shared__", "__shared__ __device__"}) {
    for (auto at = text.find(pair); at != std::string::npos; at = text.find(pair, at)) {
      text.replace(at, pair.size(), fmt::format("{:{}}", "__shared__", pair.size()));
    }
  }
  return text;
}

std::optional<std::string> read_source(const std::filesystem::path& file) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error)) return std::nullopt;
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) return std::nullopt;
  std::ostringstream text;
  text << stream.rdbuf();
  return normalized(std::move(text).str());
}

std::string full_path(const std::filesystem::path& path, const std::filesystem::path& base) {
  const auto whole = std::filesystem::absolute(base / path);
  // After a symbolic link, `..` does not undo the step before it.
  if (std::ranges::find(whole, "..") != whole.end()) {
    std::error_code error;
    const auto folder = std::filesystem::weakly_canonical(whole.parent_path(), error);
    if (!error) return (folder / whole.filename()).lexically_normal();
  }
  return whole.lexically_normal();
}

bool same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  return a == b || std::filesystem::equivalent(a, b, error);
}

bool is_toolkit(const std::filesystem::path& folder) {
  std::error_code error;
  return std::ranges::any_of(std::array{"cuda_runtime_api.h", "../cuda_runtime_api.h", "hip/hip_runtime_api.h"},
                             [&](const char* header) { return std::filesystem::exists(folder / header, error); });
}

std::vector<Overlay> prelude() {
  const std::vector<Aliases> all_aliases{
      {"cuda_runtime.h",
       {"builtin_types.h",
        "channel_descriptor.h",
        "cuda.h",
        "cuda_device_runtime_api.h",
        "cuda_profiler_api.h",
        "cuda_runtime_api.h",
        "cuda_texture_types.h",
        "device_atomic_functions.h",
        "device_functions.h",
        "device_launch_parameters.h",
        "device_types.h",
        "driver_functions.h",
        "driver_types.h",
        "host_defines.h",
        "math_functions.h",
        "sm_20_atomic_functions.h",
        "sm_30_intrinsics.h",
        "sm_60_atomic_functions.h",
        "sm_61_intrinsics.h",
        "surface_functions.h",
        "texture_fetch_functions.h",
        "texture_types.h",
        "vector_functions.h"}},
      {"cooperative_groups.h",
       {"cooperative_groups/memcpy_async.h", "cooperative_groups/reduce.h", "cooperative_groups/scan.h",
        "hip/hip_cooperative_groups.h"}},
      {"cuComplex.h", {"cufft.h", "cufftXt.h"}},
      {"cublas_v2.h", {"cublas.h", "cublasLt.h"}},
      {"cuda_fp16.h", {"hip/hip_fp16.h"}},
      {"hip/hip_bf16.h", {"hip/hip_bfloat16.h"}},
      {"hip/hip_complex.h", {"hipfft.h", "hipfft/hipfft.h"}},
      {"hip/hip_runtime.h",
       {"hip/device_functions.h", "hip/hip_runtime_api.h", "hip/hip_vector_types.h", "hip/math_functions.h"}}};
  auto headers = prelude_headers();
  for (const auto& [header, names] : all_aliases) {
    for (const char* name : names)
      headers.push_back({name, fmt::format("#include \"{}{}\"\n", prelude_folder, header)});
  }
  for (auto& header : headers) header.file.insert(0, prelude_folder);
  return headers;
}

}  // namespace safetile::detail::port
