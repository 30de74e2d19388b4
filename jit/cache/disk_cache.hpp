// The cache that the environment chooses. Whatever goes wrong with it costs a compile, and one warning a process.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jit/cache/archive.hpp"
#include "jit/cache/key.hpp"
#include "jit/dump.hpp"
#include "runtime/process.hpp"

namespace safetile::detail::cache {

std::optional<std::string> load(const std::string& key);
void store(const std::string& key, std::string_view payload);

/// What `compile(dump)` returns, or has returned in any process of this user. `compiler` is that of make_key.
template <class Compile>
auto load_or_compile(const ir::Function& traced, const ir::Specialization& specialization, std::string_view target,
                     std::string_view compiler, const Compile& compile) {
  const std::string key = make_key(traced, specialization, compiler);
  const Dump dump(traced, specialization, target);
  decltype(compile(dump)) binary;
  if (const std::optional<std::string> entry = dump.is_on() ? std::nullopt : load(key)) {
    std::string_view bytes = *entry;
    decode(binary, bytes);
    return binary;
  }
  binary = compile(dump);
  ++counters.compiles;
  // A dump asks the compiler for more than a launch does.
  if (dump.is_on()) return binary;
  std::string bytes;
  encode(binary, bytes);
  store(key, bytes);
  return binary;
}

}  // namespace safetile::detail::cache
