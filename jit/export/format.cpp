#include "jit/export/format.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "jit/cache/key.hpp"
#include "jit/export/schema.hpp"

namespace safetile::detail {
namespace {

using Json = nlohmann::json;
using Bytes = std::vector<std::byte>;

constexpr std::string_view first_line = "safetile kernels\n";

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json write(const T& value) {
  if constexpr (Plain<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return schema::names(value)[static_cast<std::size_t>(value)];
  } else if constexpr (std::is_same_v<T, const char*>) {
    return value != nullptr ? value : "";
  } else if constexpr (std::is_same_v<T, Bytes>) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(value.data());
    return Json::binary({first, first + value.size()});
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(write(element));
    return list;
  } else {
    Json object;
    // The schema takes no const, as it serves for reading too.
    schema::fields(const_cast<T&>(value), [&](const char* name, const auto& field) { object[name] = write(field); });
    return object;
  }
}

template <class T>
void read(const Json& json, T& value, StoredFile& file) {
  if constexpr (Plain<T>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    const auto names = schema::names(value);
    const auto known = std::ranges::find(names, json.get_ref<const std::string&>());
    if (known == names.end()) throw std::runtime_error(fmt::format("it has the unknown word {}", json.dump()));
    value = static_cast<T>(known - names.begin());
  } else if constexpr (std::is_same_v<T, const char*>) {
    const auto& text = json.get_ref<const std::string&>();
    const auto known = std::ranges::find(file.source_files, text);
    value = text.empty() ? nullptr
                         : (known != file.source_files.end() ? *known : file.source_files.emplace_back(text)).c_str();
  } else if constexpr (std::is_same_v<T, Bytes>) {
    const auto bytes = std::as_bytes(std::span(json.get_binary()));
    value.assign(bytes.begin(), bytes.end());
  } else if constexpr (std::ranges::range<T>) {
    if constexpr (requires { value.resize(0); }) value.resize(json.size());
    for (std::size_t i = 0; i < value.size(); ++i) read(json.at(i), value[i], file);
  } else {
    schema::fields(value, [&](const char* name, auto& field) { read(json.at(name), field, file); });
  }
}

/// Takes the line "<label> <value>" from the front, and gives the value.
std::string_view take_line(std::string_view& bytes, std::string_view label) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) throw std::runtime_error("it is cut short, within its header");
  const std::string_view line = bytes.substr(0, end);
  if (!line.starts_with(fmt::format("{} ", label)))
    throw std::runtime_error(fmt::format("its header is damaged: there is no {}", label));
  bytes.remove_prefix(end + 1);
  return line.substr(label.size() + 1);
}

std::uint64_t take_number(std::string_view& bytes, std::string_view label) {
  const std::string_view text = take_line(bytes, label);
  std::uint64_t number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  if (parsed.ec != std::errc{} || parsed.ptr != text.end() || number == 0)
    throw std::runtime_error(fmt::format("its header is damaged: its {} is no positive number", label));
  return number;
}

std::string_view checked_payload(std::string_view bytes) {
  if (bytes.empty()) throw std::runtime_error("it is empty");
  if (bytes.starts_with("safetile kernels\r"))
    throw std::runtime_error("its line ends have been changed; copy it as a binary file");
  if (!bytes.starts_with(first_line)) throw std::runtime_error("it is not a file of exported kernels");
  bytes.remove_prefix(first_line.size());
  if (const std::uint64_t version = take_number(bytes, "version"); version > export_format_version) {
    throw std::runtime_error(fmt::format("it has version {}, and this safetile reads only up to {}; upgrade safetile",
                                         version, export_format_version));
  }
  const std::uint64_t length = take_number(bytes, "length");
  const std::string_view digest = take_line(bytes, "sha256");
  if (bytes.size() != length) {
    throw std::runtime_error(fmt::format("it is {}: {} bytes follow its header, and not {}",
                                         bytes.size() < length ? "cut short" : "too long", bytes.size(), length));
  }
  if (cache::sha256(bytes) != digest) throw std::runtime_error("it is damaged: its checksum does not match");
  return bytes;
}

}  // namespace

std::string encode_file(const StoredFile& file) {
  std::string payload;
  Json::to_cbor(write(file), payload);
  return fmt::format("{}version {}\nlength {}\nsha256 {}\n", first_line, export_format_version, payload.size(),
                     cache::sha256(payload)) +
         payload;
}

void decode_file(std::string_view bytes, StoredFile& file) {
  const std::string_view payload = checked_payload(bytes);
  try {
    read(Json::from_cbor(payload), file, file);
  } catch (const Json::exception& error) {
    throw std::runtime_error(fmt::format("it is not what its version promises ({})", error.what()));
  }
}

}  // namespace safetile::detail
