#include "tests/port_model/scripted_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <system_error>

namespace safetile::test {
namespace {

constexpr std::string_view end_of_headers = "\r\n\r\n";

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "the scripted server");
  return result;
}

bool is_complete(const std::string& request) {
  constexpr std::string_view label = "Content-Length: ";
  const std::size_t end = request.find(end_of_headers);
  if (end == std::string::npos) return false;
  const std::size_t at = request.find(label);
  return at > end || request.size() >= end + end_of_headers.size() + std::stoul(request.substr(at + label.size()));
}

std::string read_request(int client) {
  std::string request;
  std::array<char, 4096> buffer{};
  while (!is_complete(request)) {
    const ssize_t size = read(client, buffer.data(), buffer.size());
    if (size <= 0) break;
    request.append(buffer.data(), size);
  }
  return request;
}

[[noreturn]] void serve(int socket, int log, const std::vector<std::string>& responses) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (std::size_t turn = 0;; ++turn) {
    const int client = accept(socket, nullptr, nullptr);
    const std::string request = read_request(client);
    if (write(log, request.c_str(), request.size() + 1) < 0) _exit(1);
    const std::string& response = responses[std::min(turn, responses.size() - 1)];
    if (response == silence) continue;
    send(client, response.data(), response.size(), MSG_NOSIGNAL);
    close(client);
  }
}

}  // namespace

std::string http_response(int status, const std::string& body, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\n{}Content-Length: {}\r\n\r\n{}", status, headers,
                     body.size(), body);
}

std::string completion(const std::string& text, const std::string& finish_reason, const std::string& model) {
  const nlohmann::json choice{{"message", {{"role", "assistant"}, {"content", text}}},
                              {"finish_reason", finish_reason}};
  return http_response(200, nlohmann::json{{"model", model}, {"choices", nlohmann::json::array({choice})}}.dump());
}

ScriptedServer::ScriptedServer(const std::vector<std::string>& responses)
    : socket_(checked(socket(AF_INET, SOCK_STREAM, 0))), log_(checked(memfd_create("requests", 0))) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  checked(bind(socket_, reinterpret_cast<sockaddr*>(&address), size));
  checked(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size));
  port_ = ntohs(address.sin_port);
  if (responses.empty()) return;
  checked(listen(socket_, 8));
  process_ = checked(fork());
  if (process_ == 0) serve(socket_, log_, responses);
}

ScriptedServer::~ScriptedServer() {
  if (process_ > 0) {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }
  close(socket_);
  close(log_);
}

std::string ScriptedServer::url() const { return fmt::format("http://127.0.0.1:{}/v1", port_); }

std::vector<std::string> ScriptedServer::requests() const {
  std::ifstream log(fmt::format("/proc/self/fd/{}", log_));
  std::vector<std::string> requests;
  for (std::string request; std::getline(log, request, '\0');) requests.push_back(request);
  return requests;
}

std::vector<std::string> messages_in(const std::string& request) {
  const nlohmann::json body = nlohmann::json::parse(request.substr(request.find(end_of_headers)));
  std::vector<std::string> parts;
  for (const nlohmann::json& message : body.at("messages")) {
    parts.push_back(message.at("role"));
    parts.push_back(message.at("content"));
  }
  return parts;
}

}  // namespace safetile::test
