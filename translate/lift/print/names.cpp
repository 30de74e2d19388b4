#include "translate/lift/print/names.hpp"

#include <algorithm>
#include <cctype>

namespace safetile::detail::port::lifter {

bool Names::is_free(const std::string& name) const {
  // The standard headers make macros of these.
  for (const char* prefix : {"M_PI", "M_E", "M_L", "M_SQRT", "M_1_", "M_2_", "FLT_", "DBL_", "INT_M", "UINT_M", "CHAR_",
                             "RAND_MAX", "INFINITY", "NAN", "EOF", "BUFSIZ"}) {
    if (name.starts_with(prefix)) return false;
  }
  return std::ranges::none_of(scopes_, [&](const auto& scope) { return scope.contains(name); });
}

std::string Names::take(std::string wanted) {
  wanted.erase(0, wanted.starts_with("__") ? wanted.find_first_not_of('_') : 0);
  if (wanted.empty() || std::isdigit(static_cast<unsigned char>(wanted[0])) != 0 || !Names().is_free(wanted))
    wanted.insert(0, "my_");
  std::string name = wanted;
  for (int count = 2; !is_free(name); ++count) name = wanted + '_' + std::to_string(count);
  scopes_.back().insert(name);
  return name;
}

}  // namespace safetile::detail::port::lifter
