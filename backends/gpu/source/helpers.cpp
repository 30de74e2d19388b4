#include "backends/gpu/source/helpers.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <set>

namespace safetile::detail::gpu {
namespace {

constexpr auto portable = std::to_array<Helper>({
    {"st_to_f8e4m3", "unsigned char st_to_f8e4m3(float x) { return (unsigned char)st_pair_f8e4m3(x, 0.0f); }"},
    {"st_to_f8e5m2", "unsigned char st_to_f8e5m2(float x) { return (unsigned char)st_pair_f8e5m2(x, 0.0f); }"},
    {"st_widen_f8e5m2", "unsigned st_widen_f8e5m2(unsigned pair) { return __byte_perm(pair, 0, 0x1404); }"},
    {"st_from_f8e4m3", R"(float st_from_f8e4m3(unsigned char x) {
  return (x & 0x7F) == 0x7F ? __uint_as_float(0x7FFFFFFF) : 256.0f * st_from_f16((x & 0x80) << 8 | (x & 0x7F) << 7);
})"},
    {"st_from_f8e5m2", "float st_from_f8e5m2(unsigned char x) { return st_from_f16(x << 8); }"},
    {"st_from_bf16", "float st_from_bf16(unsigned short x) { return __uint_as_float((unsigned)x << 16); }"},
    {"st_from_tf32", "float st_from_tf32(unsigned x) { return __uint_as_float(x); }"},
});

bool calls(std::string_view source, std::string_view name) {
  const std::string call = fmt::format("{}(", name);
  for (std::size_t at = source.find(call); at != std::string_view::npos; at = source.find(call, at + 1)) {
    if (at == 0 || (std::isalnum(static_cast<unsigned char>(source[at - 1])) == 0 && source[at - 1] != '_'))
      return true;
  }
  return false;
}

std::string define_callees(std::string_view caller, std::span<const Helper> of_vendor,
                           std::set<std::string_view>& defined) {
  std::string definitions;
  for (const std::span<const Helper> helpers : {of_vendor, std::span<const Helper>(portable)}) {
    for (const Helper& helper : helpers) {
      if (!calls(caller, helper.name) || !defined.insert(helper.name).second) continue;
      definitions += define_callees(helper.definition, of_vendor, defined);
      definitions += fmt::format("static __device__ __forceinline__ {}\n", helper.definition);
    }
  }
  return definitions;
}

}  // namespace

std::string define_helpers(std::string_view source, std::span<const Helper> of_vendor) {
  std::set<std::string_view> defined;
  return define_callees(source, of_vendor, defined);
}

}  // namespace safetile::detail::gpu
