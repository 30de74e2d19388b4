#include "ir/print_line.hpp"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace safetile::detail::ir {

void print_line(const char* format, const Bits* values) noexcept {
  flockfile(stdout);
  for (const char* at = format; *at != '\0'; ++at) {
    const bool escaped = *at == '%';
    if (escaped) ++at;
    if (!escaped || *at == '%') {
      std::putchar(*at);
      continue;
    }
    const char* const start = at;
    at = std::strpbrk(at, "dug");
    const Bits bits = *values++;
    if (*at == 'g') {
      std::printf("%.*g", static_cast<int>(std::strtol(start + 1, nullptr, 10)), std::bit_cast<double>(bits));
    } else if (*at == 'd') {
      std::printf("%lld", static_cast<long long>(bits));
    } else {
      std::printf("%llu", static_cast<unsigned long long>(bits));
    }
  }
  std::fflush(stdout);
  funlockfile(stdout);
}

}  // namespace safetile::detail::ir
