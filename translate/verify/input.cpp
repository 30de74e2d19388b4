#include "translate/verify/input.hpp"

#include <fmt/format.h>

namespace safetile::detail::port {

Filling filling_of(const Signature& signature, const Input& input, std::size_t buffer) {
  const std::vector<Field>& fields = signature.buffers[buffer].fields;
  Filling filling{signature.buffers[buffer].stride};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    Recipe recipe = input.recipes[buffer][i];
    if (field.number >= 0) recipe = {Pattern::uniform, input.numbers[field.number], input.numbers[field.number]};
    const std::uint64_t seed = scrambled(scrambled(input.seed + buffer) + i);
    filling.columns.push_back({field.type, field.offset, field.count, recipe, seed});
  }
  return filling;
}

std::vector<Bytes> arguments_of(const Signature& signature, const Input& input) {
  std::vector<Bytes> arguments;
  for (const std::int64_t size : signature.argument_bytes) arguments.emplace_back(size);
  for (std::size_t i = 0; i < signature.numbers.size(); ++i) {
    const Number& number = signature.numbers[i];
    if (number.argument < 0) continue;
    store_bits(&arguments[number.argument][number.offset], size_of(number.type), encode(number.type, input.numbers[i]));
  }
  return arguments;
}

std::string describe(const Signature& signature, const Input& input) {
  constexpr int most_numbers = 12;
  std::string text;
  int count = 0;
  for (std::size_t i = 0; i < signature.numbers.size(); ++i) {
    const Number& number = signature.numbers[i];
    if (is_float(number.type)) continue;
    if (++count <= most_numbers) text += fmt::format("{}={:.0f}, ", number.name, input.numbers[i]);
  }
  if (count > most_numbers) text += "..., ";
  for (std::size_t i = 0; i < signature.buffers.size(); ++i) {
    if (input.is_null[i]) text += signature.buffers[i].name + "=null, ";
  }
  const auto [x, y, z] = input.grid;
  text += fmt::format("grid {}", x);
  if (y > 1 || z > 1) text += fmt::format("x{}", y);
  if (z > 1) text += fmt::format("x{}", z);
  return text;
}

std::string element_name(const Buffer& buffer, std::int64_t offset) {
  const std::int64_t element = offset / buffer.stride - (offset % buffer.stride < 0 ? 1 : 0);
  const std::int64_t within = offset - element * buffer.stride;
  std::string name = buffer.name;
  if (buffer.variable_bytes != buffer.stride || element != 0) name += fmt::format("[{}]", element);
  for (const Field& field : buffer.fields) {
    const std::int64_t position = (within - field.offset) / size_of(field.type);
    if (within < field.offset || position >= field.count) continue;
    return name + field.name + (field.count > 1 ? fmt::format("[{}]", position) : "");
  }
  return name;
}

}  // namespace safetile::detail::port
