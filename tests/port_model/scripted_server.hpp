// A server on loopback that gives fixed replies. It serves only to provoke errors.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace safetile::test {

std::string http_response(int status, const std::string& body, const std::string& headers = "");
std::string completion(const std::string& text, const std::string& finish_reason = "stop",
                       const std::string& model = "scripted");
/// In place of a response: keeps the client waiting.
inline const std::string silence = "silence";

/// It is a process of its own, since the porter forks and so wants no other thread.
class ScriptedServer {
 public:
  /// Each request gets the next response, byte for byte, and the last is repeated. With none, it holds its port and
  /// turns connections down.
  explicit ScriptedServer(const std::vector<std::string>& responses);
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer();

  std::string url() const;
  /// Those received so far, with their headers.
  std::vector<std::string> requests() const;

 private:
  int socket_;
  int log_;
  int port_ = 0;
  pid_t process_ = 0;
};

/// The role and the text of each message in a request, in turn.
std::vector<std::string> messages_in(const std::string& request);

}  // namespace safetile::test
