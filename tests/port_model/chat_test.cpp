#include "translate/model/chat.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdlib>

#include "tests/port_model/scripted_server.hpp"

namespace {

using namespace safetile::detail::port;
using namespace safetile::detail::port::model;
using namespace safetile::test;
using Catch::Matchers::ContainsSubstring;

ChatError error_from(const ModelOptions& options) {
  try {
    chat({{"user", "a comment in Latin-1: \xe9"}}, 10, options);
  } catch (const ChatError& error) {
    return error;
  }
  return ChatError("it did not fail");
}

ChatError error_from(const ScriptedServer& server) { return error_from(ModelOptions{.url = server.url()}); }

class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST_CASE("the default URL is on this machine") { CHECK(ModelOptions{}.url.starts_with("http://127.0.0.1:")); }

TEST_CASE("a server that is down is named, and is not worth asking again") {
  const ScriptedServer server({});
  const ChatError error = error_from(server);
  CHECK_THAT(error.what(), ContainsSubstring("no model answers at " + server.url()));
  CHECK(error.unreachable);
}

TEST_CASE("a server that stays silent is given up on, with the flag that waits longer") {
  const ScriptedServer server({silence});
  const ChatError error = error_from({.url = server.url(), .time_limit_seconds = 1});
  CHECK_THAT(error.what(), ContainsSubstring("within 1 s") && ContainsSubstring("--model-timeout"));
  CHECK_FALSE(error.unreachable);
}

TEST_CASE("a reply that is no chat completion is an error") {
  const std::string body =
      GENERATE(as<std::string>(), "", "<html>\x1b[2J</html>", "[]", "7", R"({"choices": []})", R"({"choices": "0"})",
               R"({"choices": [{"message": {"content": null}}]})", std::string(100'000, '['));
  const std::string message = error_from(ScriptedServer({http_response(200, body)})).what();
  CHECK_THAT(message, ContainsSubstring("no chat completion") && !ContainsSubstring("\x1b"));
  CHECK(message.size() < 300);
}

TEST_CASE("a reply that breaks off, is not HTTP or is huge is an error") {
  CHECK_THAT(error_from(ScriptedServer({completion("text").substr(0, 80)})).what(), ContainsSubstring("broke off"));
  CHECK_THAT(error_from(ScriptedServer({"hello\n"})).what(), ContainsSubstring("broke off"));
  CHECK_THAT(error_from(ScriptedServer({http_response(200, std::string(5 << 20, ' '))})).what(),
             ContainsSubstring("over 4 MiB"));
}

TEST_CASE("a server's own error is quoted") {
  const ChatError error = error_from(ScriptedServer({http_response(400, R"({"error": {"message": "too long"}})")}));
  CHECK_THAT(error.what(), ContainsSubstring("HTTP 400: too long"));
  CHECK_FALSE(error.unreachable);
}

TEST_CASE("the key is sent, and is never printed") {
  const Variable key(api_key_variable, "sesame\n");
  const ScriptedServer server({http_response(401, R"({"error": {"message": "sesame is wrong"}})")});
  const ChatError error = error_from(server);
  CHECK_THAT(server.requests().at(0), ContainsSubstring("Authorization: Bearer sesame\r\n"));
  CHECK_THAT(error.what(), ContainsSubstring(api_key_variable) && !ContainsSubstring("sesame"));
  CHECK(error.unreachable);
}

TEST_CASE("a redirect is not followed") {
  const ScriptedServer elsewhere({http_response(500, "")});
  const ScriptedServer server({http_response(307, "", "Location: " + elsewhere.url() + "\r\n")});
  CHECK_THAT(error_from(server).what(), ContainsSubstring("redirects"));
  CHECK(elsewhere.requests().empty());
}

TEST_CASE("a proxy does not see what is sent to this machine") {
  const ScriptedServer proxy({http_response(502, "")});
  const Variable http_proxy("http_proxy", proxy.url());
  const Variable no_proxy("no_proxy", "none");
  CHECK_THAT(error_from(ScriptedServer({http_response(500, "")})).what(), ContainsSubstring("HTTP 500"));
  CHECK(proxy.requests().empty());
}

TEST_CASE("a URL may be a server's root, its API or the endpoint") {
  const ScriptedServer server({http_response(500, "")});
  const std::string root = server.url().substr(0, server.url().rfind('/'));
  for (const char* path : {"", "/", "/v1/", "/v1/chat/completions"}) {
    error_from({.url = root + path});
    CHECK(server.requests().back().starts_with("POST /v1/chat/completions "));
  }
}

TEST_CASE("options that cannot be used are named") {
  CHECK_NOTHROW(ModelOptions{}.validate());
  for (const char* url : {"", "localhost:8737", "file:///answer.json", "http://"}) {
    CHECK_THROWS_WITH(ModelOptions{.url = url}.validate(), ContainsSubstring("must start with http://"));
  }
  CHECK_THROWS_WITH(ModelOptions{.rounds = -1}.validate(), ContainsSubstring("--model-rounds"));
  CHECK_THROWS_WITH(ModelOptions{.answer_tokens = 0}.validate(), ContainsSubstring("--model-tokens"));
  CHECK_THROWS_WITH(ModelOptions{.time_limit_seconds = 0}.validate(), ContainsSubstring("--model-timeout"));
  const Variable key(api_key_variable, "two\nlines");
  CHECK_THROWS_WITH(ModelOptions{}.validate(), ContainsSubstring("one line"));
}

}  // namespace
