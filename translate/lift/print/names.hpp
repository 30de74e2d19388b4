// Gives out C++ names that are as near to the source's as their scope allows.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace safetile::detail::port::lifter {

class Names {
 public:
  std::string take(std::string wanted);
  bool is_free(const std::string& name) const;
  void open() { scopes_.emplace_back(); }
  void close() { scopes_.pop_back(); }

 private:
  std::vector<std::set<std::string>> scopes_{{"st", "std", "dyn", "requires", "concept", "consteval", "constinit"}};
};

}  // namespace safetile::detail::port::lifter
