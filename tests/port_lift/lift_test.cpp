#include "translate/lift/lift.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "translate/parse/parse.hpp"
#include "translate/verify/verify.hpp"

namespace safetile::detail::port {
namespace {

using Catch::Matchers::ContainsSubstring;

const ParsedFile& parsed(const std::string& file) {
  static std::map<std::string, ParsedFile> files;
  if (!files.contains(file)) files[file] = parse({.file = KERNELS "/" + file + ".cu"});
  return files.at(file);
}

Port port_of(const Kernel& kernel, bool tensor_cores = false) {
  REQUIRE_FALSE(kernel.refusal);
  return lift(*kernel.declaration, {kernel.name, kernel.block, kernel.shared_bytes, tensor_cores});
}

const Kernel& find(const std::string& file, const std::string& name) {
  const auto& kernels = parsed(file).kernels;
  const auto found = std::ranges::find(kernels, name, &Kernel::name);
  REQUIRE(found != kernels.end());
  return *found;
}

std::string code_of(const std::string& file, const std::string& name) { return port_of(find(file, name)).code; }

Refusal refusal_of(const std::string& name) {
  try {
    port_of(find("refused", name));
  } catch (const Refusal& refusal) {
    CHECK(refusal.place.file.ends_with("refused.cu"));
    CHECK_FALSE(refusal.advice.empty());
    return refusal;
  }
  FAIL(name << " was ported");
  return {};
}

void check_against_original(const Kernel& kernel, const Port& port) {
  const Verdict verdict = verify(*kernel.declaration, port, header_of({port}, "test.cu"), {});
  INFO(kernel.name << ": " << verdict.message << '\n' << port.code);
  CHECK(verdict.outcome == Outcome::verified);
}

// Every kernel is lifted. Those named are run too, and with SAFETILE_FULL=1 all are.
void check_file(const std::string& file, const std::vector<std::string>& sample) {
  for (const std::string& name : sample) find(file, name);
  for (const Kernel& kernel : parsed(file).kernels) {
    const Port port = port_of(kernel);
    CHECK_THAT(port.code, !ContainsSubstring("unsafe"));
    if (std::getenv("SAFETILE_FULL") != nullptr || std::ranges::count(sample, kernel.name) != 0)
      check_against_original(kernel, port);
  }
}

TEST_CASE("ports of guards, grids, loops and functions do what the originals do") {
  check_file("control", {"grid_stride_with_a_sum", "reversed", "digits", "chunks", "collatz", "hashes",
                         "moving_pointers", "naive_matmul", "constant_term_in_a_row", "edges_of_a_private_array"});
}

TEST_CASE("ports of shared memory, warps and atomics do what the originals do") {
  check_file("cooperation",
             {"tree_that_stops_early", "two_level_sum", "warp_per_row", "votes", "histogram", "eliminate_below_pivot"});
}

TEST_CASE("ports of structs, vectors, halves and templates do what the originals do") {
  check_file("types", {"structs", "halves", "private_sort_double_5"});
}

TEST_CASE("ports keep the corners of C++: moved pointers, closures, signs, wrapping and wide numbers") {
  check_file("corners", {"pointers", "wide_numbers_in_pieces", "closures", "signs", "unrolled_arithmetic",
                         "exchanges_beside_a_choice"});
  CHECK_THAT(code_of("corners", "bound_by_a_shift"), ContainsSubstring("std::int64_t{1} << "));
  CHECK_THAT(port_of(find("corners", "product_with_a_filler"), true).code,
             ContainsSubstring("st::mma") && ContainsSubstring("1.0F"));
}

TEST_CASE("ports wrap where the originals do, and keep what tells pointers and copies apart") {
  check_file("corners", {"wrapping", "products_of_24_bits", "identities", "carried_in_shared_memory"});
  for (const char* name : {"products_of_24_bits", "refilled_shared_memory", "plane_after_a_loop"}) {
    CAPTURE(name);
    CHECK(port_of(find("corners", name)).atomics.empty());
  }
  // The verifier seldom tries such large parameters.
  CHECK_THAT(code_of("corners", "signs_of_parameters"),
             ContainsSubstring("st::cast<std::int64_t>(wide) < 0") && ContainsSubstring("st::cast<int>(narrow) < i") &&
                 ContainsSubstring("st::cast<int>(wide) < i") && ContainsSubstring("i + st::cast<int>(narrow) >= 0"));
}

TEST_CASE("a saxpy is one statement, and keeps its names and its comment") {
  const std::string code = code_of("control", "saxpy");
  CHECK_THAT(code, ContainsSubstring("st::Mut<float, 1024> y) {\ny.store(a * x.load_like(y) + y.load());\n}"));
  CHECK_THAT(code, ContainsSubstring("// y = a x + y"));
  CHECK(code == code_of("control", "saxpy"));
}

TEST_CASE("outputs are Muts, whatever the pattern of their indices") {
  for (const char* name :
       {"grid_stride", "grid_stride_2d", "volume", "flattened_grid", "chunks", "strided_output", "reversed", "digits",
        "moving_pointers", "five_point", "vectors_with_a_tail", "run_of_each_thread"}) {
    CAPTURE(name);
    CHECK(port_of(find("control", name)).atomics.empty());
  }
  CHECK(port_of(find("cooperation", "tiled_transpose")).atomics.empty());
  CHECK(port_of(find("control", "grid_stride_with_a_sum")).atomics.size() == 1);
}

TEST_CASE("an Atomic comes with its reason") {
  const Port scatter = port_of(find("cooperation", "scatter_by_data"));
  REQUIRE(scatter.atomics.size() == 1);
  CHECK_FALSE(scatter.atomics[0].in_original);
  CHECK_THAT(scatter.atomics[0].why, ContainsSubstring("from data"));
  CHECK(port_of(find("cooperation", "two_level_sum")).atomics.at(0).in_original);
}

TEST_CASE("what the indices do not prove becomes a requirement") {
  CHECK_THAT(code_of("control", "strided_output"), ContainsSubstring("st::require(increment > 0"));
  CHECK_THAT(code_of("types", "pitched"), ContainsSubstring("the rows of image must not overlap"));
}

TEST_CASE("trees and ladders become reductions, but only where they are whole") {
  for (const char* name : {"tree_sum", "volatile_tail", "two_level_sum"}) {
    CAPTURE(name);
    CHECK_THAT(code_of("cooperation", name),
               ContainsSubstring("st::block::reduce_sum") && !ContainsSubstring("scatter"));
  }
  CHECK_THAT(code_of("control", "row_sums"), ContainsSubstring("st::reduce_sum<1>"));
  CHECK_THAT(code_of("cooperation", "tree_that_stops_early"), !ContainsSubstring("reduce_"));
  CHECK_THAT(code_of("cooperation", "every_lane_of_a_ladder"), !ContainsSubstring("reduce_"));
}

TEST_CASE("inner products become mma, which is true f32 unless tensor cores are allowed") {
  for (const char* name : {"batched_matmul_transposed", "matmul_by_flat_threads", "matmul_by_flat_index"})
    CHECK_THAT(code_of("control", name), ContainsSubstring("st::mma"));
  CHECK_THAT(code_of("cooperation", "tiled_matmul"), ContainsSubstring("st::mma"));
  const Kernel& naive = find("control", "naive_matmul");
  CHECK_THAT(port_of(naive).code, ContainsSubstring("st::mma(st::load_tile") && !ContainsSubstring("tf32"));
  const Port rounded = port_of(naive, true);
  CHECK_THAT(rounded.code, ContainsSubstring("st::cast<st::tf32>"));
  CHECK_THAT(rounded.notes.at(0), ContainsSubstring("tf32"));
  check_against_original(naive, rounded);
}

TEST_CASE("a race is refused with the lines of both accesses") {
  const std::map<std::string, std::pair<int, int>> races{{"missing_barrier", {5, 6}},
                                                         {"stencil_in_place", {11, 11}},
                                                         {"stencil_in_place_with_a_barrier", {16, 18}},
                                                         {"plain_sum", {23, 23}},
                                                         {"one_result_for_all_blocks", {27, 27}},
                                                         {"plain_histogram", {32, 32}},
                                                         {"plain_maximum", {37, 37}},
                                                         {"barrier_missing_between_turns", {46, 44}}};
  for (const auto& [name, lines] : races) {
    CAPTURE(name);
    const Refusal refusal = refusal_of(name);
    CHECK_THAT(refusal.construct, ContainsSubstring("data race"));
    REQUIRE(refusal.race.size() == 2);
    CHECK(std::pair(refusal.race[0].place.line, refusal.race[1].place.line) == lines);
  }
}

TEST_CASE("any other refusal names its construct and its line") {
  const std::map<std::string, std::pair<std::string, int>> refusals{
      {"lock", {"waits for another thread", 52}},
      {"assembly", {"inline assembly", 60}},
      {"recursion", {"recursive function factorial", 64}},
      {"pointer_chase", {"pointer that is loaded", 68}},
      {"pointer_by_early_return", {"either of two arrays", 72}},
      {"pointer_from_the_last_turn", {"null until a later turn", 83}},
      {"two_closures", {"two objects of one lambda", 92}},
      {"copied_closure", {"copy of a mutable lambda", 97}},
      {"member_from_a_member", {"uses another member", 102}},
      {"destructor_of_a_temporary", {"destructor of Guard", 108}},
      {"beyond_a_chosen_element", {"either of two arrays", 111}},
      {"reference_to_what_changes", {"changes while it is in use", 118}},
      {"refused_in_an_intrinsic", {"pointer that is loaded", 121}}};
  for (const auto& [name, expected] : refusals) {
    const Refusal refusal = refusal_of(name);
    CHECK_THAT(refusal.construct, ContainsSubstring(expected.first));
    CHECK(refusal.place.line == expected.second);
  }
}

}  // namespace
}  // namespace safetile::detail::port
