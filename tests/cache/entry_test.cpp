#include <catch2/catch_test_macros.hpp>

#include <set>

#include "backends/cpu/machine.hpp"
#include "backends/gpu/launch_plan.hpp"
#include "jit/cache/archive.hpp"
#include "jit/cache/folder.hpp"
#include "jit/cache/key.hpp"
#include "tests/cache/scratch.hpp"

namespace safetile::testing {
namespace {

namespace cache = detail::cache;
namespace ir = detail::ir;

TEST_CASE("the digest is SHA-256") {
  CHECK(cache::sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("whatever can change a binary changes its key") {
  ir::Function function;
  function.body.ops.push_back({.regions = {{}}});
  ir::Op& inner = function.body.ops.front().regions[0].ops.emplace_back();
  ir::Specialization facts{.arguments = {{}}};
  std::string compiler = "compiler";
  std::set<std::string> keys;
  const auto is_new = [&](const auto& /*change*/) {
    return keys.insert(cache::make_key(function, facts, compiler)).second;
  };

  CHECK(is_new(inner.location = {"a.cpp", 1}));
  const std::string same_path = "a.cpp";
  CHECK_FALSE(is_new(inner.location.file = same_path.c_str()));
  CHECK(is_new(inner.location.file = "other/a.cpp"));
  CHECK(is_new(inner.location.line = 2));
  CHECK(is_new(inner.attributes.bits = 1));
  CHECK(is_new(inner.attributes.text = "one\ntwo"));
  CHECK(is_new(inner.attributes.text = "one\nthree"));
  CHECK(is_new(function.name = "renamed"));
  CHECK(is_new(function.checks.emplace_back()));
  CHECK(is_new(facts.checked = false));
  CHECK(is_new(facts.options.cluster = 2));
  CHECK(is_new(facts.arguments[0].partition.cyclic_axes = 1));
#ifdef SAFETILE_HAS_CPU
  detail::cpu::Machine machine{"x86_64-linux-gnu", "x86-64", "+avx2"};
  CHECK(is_new(compiler = machine.identity()));
  CHECK(compiler.starts_with("LLVM 22."));
  machine.features = "-avx2";
  CHECK(is_new(compiler = machine.identity()));
#endif
}

TEST_CASE("a launch plan comes back from its bytes") {
  detail::gpu::LaunchPlan plan;
  plan.persistent = true;
  plan.tensor_maps.push_back({.argument = 1, .axes = {1, 0}, .box = {64, 128}, .swizzle_bytes = 128});
  plan.parameters.push_back({.argument = 2, .axis = 3});
  std::string bytes;
  cache::encode(plan, bytes);
  detail::gpu::LaunchPlan copy;
  std::string_view rest = bytes;
  cache::decode(copy, rest);
  CHECK(rest.empty());
  CHECK(copy.persistent);
  CHECK(copy.tensor_maps == plan.tensor_maps);
  CHECK(copy.parameters == plan.parameters);
}

TEST_CASE("a full cache drops the entries that were used longest ago, and nothing else") {
  const Scratch scratch;
  constexpr std::uint64_t limit = 10'000;
  const cache::Folder folder(scratch.path, limit);
  const auto key = [](int number) { return cache::sha256(std::to_string(number)); };
  const std::string payload(1000, 'x');
  std::ofstream(scratch.path / "notes.txt") << std::string(2 * limit, 'x');
  for (int number = 0; number < 30; ++number) {
    if (number == 20) std::ofstream(scratch.path / "safetile.ledger") << "damaged";
    folder.store(key(number), payload);
    CHECK(folder.load(key(0)) == payload);
    std::uint64_t used = 0;
    for (const fs::path& entry : files_in(scratch.path)) used += fs::file_size(entry);
    CHECK(used <= limit);
  }
  CHECK_FALSE(folder.load(key(1)));
  for (int number = 24; number < 30; ++number) CHECK(folder.load(key(number)) == payload);
  CHECK(fs::exists(scratch.path / "notes.txt"));
}

}  // namespace
}  // namespace safetile::testing
