#include "translate/model/headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "translate/model/text.hpp"

namespace safetile::detail::port::model {
namespace {

struct Header {
  std::string_view cuda;
  std::string_view hip;
  /// Code needs it if one of its words is among these. A `*` stands for any start or any end.
  std::string_view words;
};

constexpr std::array toolkit_headers{
    Header{"cuda_runtime.h", "hip/hip_runtime.h", "*"},
    Header{"cuda_fp16.h", "hip/hip_fp16.h", "half half2 __half* *2half *2half_rn *2half2_rn"},
    Header{"cuda_bf16.h", "hip/hip_bf16.h", "*bfloat16 *bfloat162 __bfloat16* *2bfloat16_rn"},
    Header{"cooperative_groups.h", "hip/hip_cooperative_groups.h", "cooperative_groups"},
    Header{"cuComplex.h", "hip/hip_complex.h", "*FloatComplex *DoubleComplex cuComplex hipComplex"},
    Header{"math_constants.h", "hip/hip_math_constants.h", "CUDART_* HIP_PI* HIP_INF* HIP_NAN*"},
    Header{"curand_kernel.h", "hiprand/hiprand_kernel.h", "curand* hiprand*"},
    Header{"cufft.h", "hipfft/hipfft.h", "cufft* hipfft*"},
    Header{"mma.h", "", "wmma"},
    Header{"cuda.h", "hip/hip_runtime_api.h", ""},
    Header{"device_launch_parameters.h", "", ""},
};

/// Each by its names in C++ and in C.
constexpr std::array<std::array<std::string_view, 3>, 10> standard_headers{{
    {"algorithm", "", ""},
    {"cassert", "assert.h", "assert"},
    {"cfloat", "float.h", "FLT_* DBL_*"},
    {"climits", "limits.h", "INT_MAX INT_MIN UINT_MAX LONG_MAX LLONG_MAX LLONG_MIN ULLONG_MAX UCHAR_MAX SHRT_MAX"},
    {"cmath", "math.h", "INFINITY NAN M_PI* M_E M_SQRT* M_LN* std"},
    {"cstddef", "stddef.h", "ptrdiff_t"},
    {"cstdint", "stdint.h", "*int8_t *int16_t *int32_t *int64_t *intptr_t"},
    {"cstdio", "stdio.h", "printf"},
    {"limits", "", "numeric_limits"},
    {"type_traits", "", "is_same* is_integral* is_floating_point* conditional* enable_if* bool_constant"},
}};

/// CUDA keeps `reduce` of cooperative groups in a header of its own.
constexpr std::string_view group_reductions = "cooperative_groups/reduce.h";

bool matches(std::string_view word, std::string_view pattern) {
  if (pattern.starts_with('*')) return word.ends_with(pattern.substr(1));
  if (pattern.ends_with('*')) return word.starts_with(pattern.substr(0, pattern.size() - 1));
  return word == pattern;
}

bool mentions(const std::vector<std::string_view>& words, std::string_view patterns) {
  const std::string one_a_line = replaced(patterns, " ", "\n");
  const std::vector<std::string_view> each = lines_of(one_a_line);
  return std::ranges::find_first_of(words, each, matches) != words.end();
}

bool is_nvidia_header(std::string_view name) {
  return name == group_reductions || std::ranges::count(toolkit_headers, name, &Header::cuda) > 0;
}

}  // namespace

bool is_kernel_header(std::string_view name) {
  if (name.empty()) return false;
  return is_nvidia_header(name) || std::ranges::count(toolkit_headers, name, &Header::hip) > 0 ||
         std::ranges::any_of(standard_headers, [&](const auto& row) { return row[0] == name || row[1] == name; });
}

std::string includes_for(std::string_view code, Dialect dialect) {
  const std::vector<std::string_view> words = words_of(code);
  std::string lines;
  const auto include = [&](std::string_view name) { lines += fmt::format("#include <{}>\n", name); };
  for (const Header& header : toolkit_headers) {
    const std::string_view name = dialect == Dialect::hip ? header.hip : header.cuda;
    if (!name.empty() && mentions(words, header.words)) include(name);
  }
  if (dialect == Dialect::cuda && mentions(words, "cooperative_groups") && mentions(words, "reduce")) {
    include(group_reductions);
  }
  for (const auto& [name, c_name, patterns] : standard_headers) {
    if (mentions(words, patterns)) include(name);
  }
  return lines;
}

}  // namespace safetile::detail::port::model
