#include "translate/model/chat.hpp"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "translate/model/text.hpp"

namespace safetile::detail::port::model {
namespace {

using Json = nlohmann::json;

constexpr std::size_t most_reply_bytes = std::size_t{4} << 20;
constexpr long connect_seconds = 20;

struct CurlDeleter {
  void operator()(CURL* session) const { curl_easy_cleanup(session); }
  void operator()(CURLU* url) const { curl_url_cleanup(url); }
  void operator()(curl_slist* list) const { curl_slist_free_all(list); }
  void operator()(char* text) const { curl_free(text); }
};
template <class T>
using Owned = std::unique_ptr<T, CurlDeleter>;

struct Endpoint {
  std::string url;
  std::string shown;  ///< Without a password or a query, which may hold a key.
  bool is_local = false;
};

std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const Owned<char> owned(text);
  return owned ? owned.get() : "";
}

bool is_this_machine(const std::string& host) {
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return address.s_addr == INADDR_ANY || ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host.ends_with(".localhost") || host == "[::1]";
}

Endpoint endpoint_of(const std::string& base) {
  const Owned<CURLU> url(curl_url());
  const bool parsed = curl_url_set(url.get(), CURLUPART_URL, base.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part_of(url.get(), CURLUPART_SCHEME);
  if (!parsed || (scheme != "http" && scheme != "https")) {
    throw std::invalid_argument(fmt::format(
        "the model's URL must start with http:// or https:// and name a host, as {} does", default_model_url));
  }
  std::string path = part_of(url.get(), CURLUPART_PATH);
  while (path.ends_with('/')) path.pop_back();
  if (path.empty()) path = "/v1";
  if (!path.ends_with("/chat/completions")) path += "/chat/completions";
  curl_url_set(url.get(), CURLUPART_PATH, path.c_str(), 0);

  Endpoint endpoint;
  endpoint.url = part_of(url.get(), CURLUPART_URL);
  for (const CURLUPart secret : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY}) {
    curl_url_set(url.get(), secret, nullptr, 0);
  }
  endpoint.shown = part_of(url.get(), CURLUPART_URL);
  endpoint.is_local = is_this_machine(lowered(part_of(url.get(), CURLUPART_HOST)));
  return endpoint;
}

std::string api_key() {
  const char* value = std::getenv(api_key_variable);
  const std::string_view key = trimmed(value ? value : "");
  if (!std::ranges::all_of(key, is_printable)) {
    throw std::invalid_argument(fmt::format("{} must be one line of ASCII", api_key_variable));
  }
  return std::string(key);
}

std::size_t append_to(const char* data, std::size_t /*one*/, std::size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > most_reply_bytes) return 0;
  text.append(data, size);
  return size;
}

struct Response {
  long status = 0;
  std::string body;
};

[[noreturn]] void fail(CURL* session, CURLcode code, const Endpoint& endpoint, const ModelOptions& options) {
  long bytes_sent = 0;
  curl_easy_getinfo(session, CURLINFO_REQUEST_SIZE, &bytes_sent);
  if (bytes_sent == 0) {
    throw ChatError(
        fmt::format("no model answers at {} ({}); {}", endpoint.shown, curl_easy_strerror(code),
                    options.url == default_model_url ? "start one with scripts/serve-model, or give --model-url"
                                                     : "check --model-url"),
        /*unreachable=*/true);
  }
  if (code == CURLE_OPERATION_TIMEDOUT) {
    throw ChatError(fmt::format("no answer came within {} s; --model-timeout gives more", options.time_limit_seconds));
  }
  if (code == CURLE_WRITE_ERROR) throw ChatError(fmt::format("the reply is over {} MiB", most_reply_bytes >> 20));
  throw ChatError(fmt::format("the exchange with {} broke off ({})", endpoint.shown, curl_easy_strerror(code)));
}

Response post(const Endpoint& endpoint, const std::string& request, const ModelOptions& options) {
  const Owned<curl_slist> headers(curl_slist_append(nullptr, "Content-Type: application/json"));
  const Owned<CURL> owned(curl_easy_init());
  CURL* session = owned.get();
  if (!session || !headers) throw ChatError("libcurl could not start", /*unreachable=*/true);
  curl_slist_append(headers.get(), "Expect:");
  if (const std::string key = api_key(); !key.empty()) {
    curl_slist_append(headers.get(), ("Authorization: Bearer " + key).c_str());
  }

  Response response;
  curl_easy_setopt(session, CURLOPT_URL, endpoint.url.c_str());
  curl_easy_setopt(session, CURLOPT_FOLLOWLOCATION, 0L);
  if (endpoint.is_local) curl_easy_setopt(session, CURLOPT_PROXY, "");
  curl_easy_setopt(session, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(session, CURLOPT_POSTFIELDS, request.c_str());
  curl_easy_setopt(session, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(session, CURLOPT_TIMEOUT_MS, std::lround(std::ceil(options.time_limit_seconds * 1000)));
  curl_easy_setopt(session, CURLOPT_WRITEFUNCTION, append_to);
  curl_easy_setopt(session, CURLOPT_WRITEDATA, &response.body);
  if (const CURLcode code = curl_easy_perform(session); code != CURLE_OK) fail(session, code, endpoint, options);
  curl_easy_getinfo(session, CURLINFO_RESPONSE_CODE, &response.status);
  return response;
}

std::optional<std::string> string_at(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  if (!json.contains(path) || !json[path].is_string()) return std::nullopt;
  return json[path].get<std::string>();
}

/// Some servers quote the key that they turn down.
std::string quoted(std::string text) {
  if (const std::string key = api_key(); !key.empty()) text = replaced(text, key, "...");
  return one_line(text, 200);
}

[[noreturn]] void fail(const Response& response, const Json& body, const Endpoint& endpoint) {
  const long status = response.status;
  if (status / 100 == 3) {
    throw ChatError(fmt::format("{} redirects (HTTP {}), and the source is sent nowhere else; give the new address "
                                "as --model-url",
                                endpoint.shown, status),
                    /*unreachable=*/true);
  }
  std::string message = fmt::format("{} answered HTTP {}: {}", endpoint.shown, status,
                                    quoted(string_at(body, "/error/message").value_or(response.body)));
  const bool is_key = status == 401 || status == 403;
  if (is_key) message += fmt::format("; the key is read from {}", api_key_variable);
  if (status == 404) message += "; check --model and --model-url";
  throw ChatError(message, /*unreachable=*/is_key || status == 404);
}

std::string plain_name(const std::string& name) {
  std::string plain = one_line(name, 100);
  std::ranges::replace_if(plain, [](char c) { return c == '\\' || c == '*' || c == '?' || c == '#'; }, '_');
  return plain;
}

}  // namespace

ChatReply chat(const std::vector<ChatMessage>& messages, int most_tokens, const ModelOptions& options) {
  Json request{{"model", options.name}, {"max_tokens", most_tokens}, {"temperature", 0}, {"stream", false}};
  for (const ChatMessage& message : messages) {
    request["messages"].push_back({{"role", message.role}, {"content", message.text}});
  }
  const Endpoint endpoint = endpoint_of(options.url);
  // Comments may be in Latin-1.
  const Response response = post(endpoint, request.dump(-1, ' ', false, Json::error_handler_t::replace), options);

  const Json body = Json::parse(response.body, nullptr, /*allow_exceptions=*/false);
  if (response.status != 200) fail(response, body, endpoint);
  std::optional<std::string> text = string_at(body, "/choices/0/message/content");
  if (!text) throw ChatError(fmt::format("the reply is no chat completion: {}", quoted(response.body)));
  const std::string served = string_at(body, "/model").value_or("");
  return {.text = std::move(*text),
          .model = plain_name(served.empty() ? options.name : served),
          .cut_off = string_at(body, "/choices/0/finish_reason") == "length"};
}

}  // namespace safetile::detail::port::model

namespace safetile::detail::port {

void ModelOptions::validate() const {
  model::endpoint_of(url);
  model::api_key();
  if (name.empty()) throw std::invalid_argument("--model needs a name that is not empty");
  if (rounds < 0) throw std::invalid_argument("--model-rounds cannot be negative");
  if (context_tokens < 1) throw std::invalid_argument("--model-context must be positive");
  if (answer_tokens < 1) throw std::invalid_argument("--model-tokens must be positive");
  constexpr double day = 24 * 3600;
  if (std::isnan(time_limit_seconds) || time_limit_seconds <= 0 || time_limit_seconds > day) {
    throw std::invalid_argument(fmt::format("--model-timeout must be above 0 and at most {} seconds", day));
  }
}

}  // namespace safetile::detail::port
