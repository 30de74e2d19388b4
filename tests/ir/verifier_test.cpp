// Breaks one rule at a time in a well-formed function, as a faulty pass would.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "ir/verifier.hpp"
#include "tests/support/trace.hpp"

namespace safetile::detail::ir {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Sample {
  Function function = testing::trace([](Mut<float, 8, 4> z, Ref<float, dyn, dyn> x) {
    Tile<float, 8, 4> sum = 0;
    for (auto k : range(3)) sum = mma(load_tile<8, 2>(x, {0, k}), load_tile<2, 4>(x, {k, 0}), sum);
    if_(z.index(0) == 0, [&] { sum = sqrt(sum); });
    z.store(sum / reduce_sum<1>(sum));
  });

  Op& last(Opcode code) {
    Op* found = nullptr;
    walk(function.body, [&](Op& op) { found = op.code == code ? &op : found; });
    if (found == nullptr) throw std::logic_error("the sample has no such operation");
    return *found;
  }

  void check_breaks(const std::string& rule) const {
    CHECK_THROWS_AS(verify(function, "a pass"), InternalError);
    CHECK_THROWS_WITH(verify(function, "a pass"), ContainsSubstring(rule));
  }
};

TEST_CASE_METHOD(Sample, "the verifier accepts a traced kernel") { CHECK_NOTHROW(verify(function, "a pass")); }

TEST_CASE_METHOD(Sample, "the verifier rejects a store to a Ref, naming the pass and the user's line") {
  last(Opcode::store).attributes.parameter = 1;
  check_breaks("after a pass, store breaks the rule that only a Mut is written");
  check_breaks("kernel 'test' at " __FILE__ ":");
  check_breaks("a bug in safetile");
}

TEST_CASE_METHOD(Sample, "the verifier rejects a plain access to an Atomic") {
  function.parameters[0].kind = ParameterKind::atomic;
  check_breaks("every access to an Atomic is indexed");
}

TEST_CASE_METHOD(Sample, "the verifier rejects an access to no parameter") {
  last(Opcode::load).attributes.parameter = 2;
  check_breaks("it names a parameter");
}

TEST_CASE_METHOD(Sample, "the verifier rejects a value used outside its region") {
  last(Opcode::div).operands[0] = last(Opcode::mma).result();
  check_breaks("div breaks the rule that a value is defined before its use");
}

TEST_CASE_METHOD(Sample, "the verifier rejects a value defined twice") {
  function.body.ops.push_back(last(Opcode::div));
  check_breaks("a value is defined once");
}

TEST_CASE_METHOD(Sample, "the verifier rejects a missing operand") {
  last(Opcode::div).operands.pop_back();
  check_breaks("operands are counted");
}

TEST_CASE_METHOD(Sample, "the verifier rejects implicit broadcasting") {
  last(Opcode::div).operands[1] = last(Opcode::reduce).result();
  check_breaks("operands have one type and shape");
}

TEST_CASE_METHOD(Sample, "the verifier rejects an integer operation on floats") {
  last(Opcode::div).code = Opcode::shl;
  check_breaks("operands are in its domain");
}

TEST_CASE_METHOD(Sample, "the verifier rejects an mma whose inner extents differ") {
  Values& operands = last(Opcode::mma).operands;
  std::swap(operands[0], operands[1]);
  check_breaks("a is [M,K] and b is [K,N]");
}

TEST_CASE_METHOD(Sample, "the verifier rejects a loop that changes a carried type") {
  last(Opcode::for_loop).regions[0].yields[0] = last(Opcode::mma).operands[0];
  check_breaks("carried values keep their types");
}

TEST_CASE_METHOD(Sample, "the verifier rejects an arm that yields too little") {
  last(Opcode::branch).regions[1].yields.clear();
  check_breaks("both arms yield the results");
}

TEST_CASE_METHOD(Sample, "the verifier rejects a reduction along no axis") {
  last(Opcode::reduce).attributes.axis = 2;
  check_breaks("the axis exists");
}

}  // namespace
}  // namespace safetile::detail::ir
