#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdlib>

#include "tests/port_model/kernels.hpp"
#include "tests/port_model/scripted_server.hpp"

namespace {

using namespace safetile::detail::port;
using namespace safetile::detail::port::model;
using namespace safetile::test;
using Catch::Matchers::ContainsSubstring;

std::string fenced(const std::string& code) { return "```amd\n" + code + "```"; }

const Refusal recursion{{}, "recursion", "Use a loop."};

ModelResult ported(const ModelOptions& options, const std::string& source = recursive, const Refusal& why = recursion) {
  const ParsedFile file = parsed(source);
  return port_with_model(file, file.kernels.at(0), why, triangle_options, {}, options);
}

TEST_CASE("a CASS model is asked once, in its own format, and its wrong answer is dropped") {
  const ScriptedServer server({completion(fenced(triangle("x[i]")), "stop", std::string(default_model))});
  const ModelResult result = ported({.url = server.url()});
  CHECK_FALSE(result.accepted());
  CHECK_FALSE(result.port);
  REQUIRE(result.attempts.size() == 1);
  CHECK_THAT(result.attempts[0].dropped, ContainsSubstring("results differ"));

  const std::vector<std::string> messages = messages_in(server.requests().at(0));
  REQUIRE(messages.size() == 2);
  CHECK(messages[0] == "user");
  CHECK(messages[1].starts_with("Convert the following CUDA code to AMD GPU code:\n```cuda\n#include"));
  CHECK(messages[1].ends_with("}\n```"));
}

TEST_CASE("a general model is asked for rewrites, and is told what was wrong with the last") {
  const ScriptedServer server({completion("No."), completion(fenced(triangle("unknown"))),
                               completion("```\n__global__ void tri", "length"), completion(fenced(recursive))});
  const ModelResult result = ported({.url = server.url(), .rounds = 3});
  CHECK_FALSE(result.accepted());
  CHECK(result.model == "scripted");
  REQUIRE(result.attempts.size() == 4);
  CHECK_THAT(result.attempts[0].dropped, ContainsSubstring("no kernel"));
  CHECK_THAT(result.attempts[1].dropped, ContainsSubstring("does not parse"));
  CHECK_THAT(result.attempts[2].dropped, ContainsSubstring("cut off"));
  CHECK_THAT(result.attempts[3].dropped, ContainsSubstring("the lifter refuses it"));

  const std::vector<std::string> requests = server.requests();
  CHECK_THAT(messages_in(requests.at(1)).at(1), ContainsSubstring("recursion\nUse a loop."));
  CHECK_THAT(messages_in(requests.at(2)).at(3), ContainsSubstring("y[i] = unknown"));
  CHECK_THAT(messages_in(requests.at(2)).at(5), ContainsSubstring(result.attempts[1].dropped));
  CHECK_THAT(messages_in(requests.at(3)).at(1), ContainsSubstring("cut off"));
}

TEST_CASE("a model that repeats itself is not asked again") {
  const ScriptedServer server({completion(fenced(recursive))});
  const ModelResult result = ported({.url = server.url(), .rounds = 10});
  REQUIRE(result.attempts.size() == 3);
  CHECK_THAT(result.attempts.back().dropped, ContainsSubstring("repeats"));
}

TEST_CASE("a server that is down or silent ends the rounds") {
  const ScriptedServer down({});
  const ModelResult unreached = ported({.name = "general", .url = down.url()});
  CHECK(unreached.unreachable);
  CHECK(unreached.attempts.size() == 1);

  const ScriptedServer silent({silence});
  const ModelResult late = ported({.name = "general", .url = silent.url(), .time_limit_seconds = 1});
  REQUIRE(late.attempts.size() == 1);
  CHECK_THAT(late.attempts[0].dropped, ContainsSubstring("no answer came"));
}

TEST_CASE("a kernel is not sent if it is too long, or if no answer could be verified") {
  const ScriptedServer server({http_response(500, "")});
  const auto reason = [](const ModelResult& result) { return result.attempts.at(0).dropped; };
  CHECK_THAT(reason(ported({.url = server.url(), .context_tokens = 100})), ContainsSubstring("--model-context is 100"));
  CHECK_THAT(reason(ported({.url = server.url()}, triangle("unknown"))), ContainsSubstring("did not parse"));
  CHECK_THAT(reason(ported({.url = server.url()}, recursive, {{}, "data race", "", {{}, {}}})),
             ContainsSubstring("races"));
  CHECK_THAT(reason(ported({.url = server.url()}, "__global__ void idle(int* y) {}")),
             ContainsSubstring("cannot be run"));
  CHECK(server.requests().empty());
}

// A model may answer anything, so this asks only that answers come, and that each is verified or dropped.
TEST_CASE("a real model's answers go through the whole stage") {
  const char* url = std::getenv("SAFETILE_TEST_MODEL_URL");
  if (!url) SKIP("this needs a model: run scripts/serve-model, and set SAFETILE_TEST_MODEL_URL to its URL");
  const ModelOptions options{.url = url, .rounds = 2, .answer_tokens = 400};
  const ParsedFile file = parsed(triangle(closed_form));
  const Kernel& kernel = file.kernels.at(0);

  for (const ModelResult& result : {ported(options), hip_with_model(file, kernel, {}, options),
                                    port_with_model(file, kernel, recursion, triangle_options, {}, options)}) {
    REQUIRE_FALSE(result.attempts.empty());
    for (const ModelAttempt& attempt : result.attempts) {
      WARN(result.model << ", " << attempt.request << ": "
                        << (attempt.dropped.empty() ? result.touched : attempt.dropped));
      CHECK_THAT(attempt.dropped, !ContainsSubstring("HTTP") && !ContainsSubstring("not asked") &&
                                      !ContainsSubstring("no chat completion"));
    }
    REQUIRE_FALSE(result.unreachable);
    CHECK(result.accepted() == result.attempts.back().dropped.empty());
    CHECK(result.accepted() == (result.verdict.outcome == Outcome::verified));
  }
}

}  // namespace
