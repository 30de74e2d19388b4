#include <cxxabi.h>
#include <fmt/core.h>
#include <safetile/detail/describe_config.hpp>

#include <array>
#include <bit>
#include <cstdlib>
#include <memory>

namespace safetile::detail {

void ConfigWriter::mix(std::uint64_t value) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  hash_ = (hash_ + value + 1) * golden_ratio;
  hash_ ^= hash_ >> 32;
}

void ConfigWriter::mix(char kind, std::string_view letters) {
  mix(kind);
  mix(letters.size());
  for (const char letter : letters) mix(static_cast<unsigned char>(letter));
}

void ConfigWriter::spell(std::string_view item) {
  if (!text_->empty() && text_->back() != '{') *text_ += ' ';
  *text_ += item;
}

void ConfigWriter::word(std::string_view word) {
  mix('w', word);
  if (text_ != nullptr) spell(word);
}

void ConfigWriter::integer(std::int64_t number) {
  mix('i');
  mix(number);
  if (text_ != nullptr) spell(std::to_string(number));
}

void ConfigWriter::real(double number) {
  mix('r');
  mix(std::bit_cast<std::uint64_t>(number));
  if (text_ != nullptr) spell(fmt::format("{}", number));
}

void ConfigWriter::type(const char* mangled_name) {
  mix('t', mangled_name);
  if (text_ == nullptr) return;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled_name, nullptr, nullptr, nullptr),
                                                    std::free);
  const std::string_view readable = name ? name.get() : mangled_name;
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  spell(readable.substr(readable.starts_with(unnamed) ? unnamed.size() : 0));
}

void ConfigWriter::bytes(const void* object, std::size_t size) { mix('b', {static_cast<const char*>(object), size}); }

// Fields that are 0 are left out, so that a new field does not make every stored result stale.
void ConfigWriter::options(const Options& options) {
  constexpr std::array<std::string_view, most_fields> names{"schedule", "warps", "stages", "cluster",
                                                            "fast_accumulation"};
  std::size_t fields = 0;
  const auto field = [&](int value) {
    const std::size_t place = fields++;
    if (value == 0) return;
    mix(place);
    mix(value);
    if (text_ != nullptr) spell(fmt::format("{}={}", names.at(place), value));
  };
  open();
  std::apply([&](auto... values) { (field(static_cast<int>(values)), ...); },
             tie_fields<count_fields<Options>()>(options));
  close();
}

void ConfigWriter::open() {
  mix('{');
  if (text_ != nullptr) spell("{");
}

void ConfigWriter::close() {
  mix('}');
  if (text_ != nullptr) *text_ += '}';
}

}  // namespace safetile::detail
