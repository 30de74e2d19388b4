#include "jit/tuning/problem.hpp"

#include <fmt/format.h>

#include <bit>

#include "runtime/storage.hpp"

namespace safetile::detail::tuning {
namespace {

/// A long pipeline has too many tensors for anyone to read, so the rest are hashed.
constexpr std::size_t longest_shapes = 240;

/// The first power of two that is not less.
void append_bucket(std::string& text, std::int64_t extent) {
  const fmt::format_int digits(extent <= 0 ? 0 : std::bit_ceil(static_cast<std::uint64_t>(extent)));
  text.append(digits.data(), digits.size());
}

/// Such as "f32[512,64*]", where the star marks unit stride.
void append_class(std::string& text, const TensorData& tensor) {
  if (!text.empty()) text += ' ';
  text += name_of(tensor.dtype);
  text += '[';
  for (int axis = 0; axis < tensor.layout.rank; ++axis) {
    if (axis > 0) text += ',';
    append_bucket(text, tensor.layout.extents[axis]);
    if (tensor.layout.strides[axis] == 1 && tensor.layout.extents[axis] > 1) text += '*';
  }
  text += ']';
}

/// 48 bits, which a std::string holds with no allocation.
std::string digits_of(const ConfigWriter& writer) {
  std::string digits(12, '0');
  for (std::size_t i = 0; i < digits.size(); ++i) digits[i] = "0123456789abcdef"[writer.hash() >> (60 - 4 * i) & 15];
  return digits;
}

}  // namespace

Problem problem_of(std::string_view key, Integers shape, const Candidates& candidates, const Task& example) {
  Problem problem;
  problem.key = key;
  std::string& shapes = problem.shapes;
  shapes.reserve(longest_shapes);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (i > 0) shapes += 'x';
    append_bucket(shapes, shape[i]);
  }
  example.for_each_tensor([&problem](const TensorData& tensor) {
    append_class(problem.shapes, tensor);
    // A pipeline that spans devices is known by its GPU.
    if (tensor.storage && (problem.device.empty() || !tensor.storage->backend().shares_host_memory()))
      problem.device = tensor.storage->backend().model();
  });
  if (shapes.size() > longest_shapes) {
    ConfigWriter all;
    all.word(shapes);
    shapes = shapes.substr(0, shapes.rfind(' ', longest_shapes)) + " ... " + digits_of(all);
  }
  ConfigWriter list;
  for (std::size_t i = 0; i < candidates.size(); ++i) candidates.describe(i, list);
  list.integer(static_cast<std::int64_t>(candidates.size()));
  problem.configs = digits_of(list);
  return problem;
}

std::string spell(const Candidates& candidates, std::size_t index) {
  std::string text;
  ConfigWriter writer(&text);
  candidates.describe(index, writer);
  return text;
}

}  // namespace safetile::detail::tuning
