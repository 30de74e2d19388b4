#include "tests/fuzz/buffer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ir/diagnostics.hpp"
#include "ir/scalar.hpp"

namespace safetile::detail::fuzz {
namespace {

constexpr int vector_bytes = 16;
constexpr int guard_bytes = 256;

bool matches(Match match, DType dtype, Bits actual_bits, Bits expected_bits) {
  if (actual_bits == expected_bits || !is_float(dtype)) return actual_bits == expected_bits;
  const double actual = decode_float(dtype, actual_bits);
  const double expected = decode_float(dtype, expected_bits);
  if (std::isnan(actual) && std::isnan(expected)) return true;
  if (match == Match::bits) return false;
  const double tolerance = match == Match::value ? 0 : dtype == DType::f64 ? 1e-12 : 2e-5;
  return actual == expected ||
         (std::isfinite(expected) && std::abs(actual - expected) <= tolerance * (1 + std::abs(expected)));
}

Bits random_float(Random& random, DType dtype) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (random.below(8)) {
    case 0:
      return encode(dtype, random.pick({0.0, -0.0, infinity, -infinity, std::numeric_limits<double>::quiet_NaN(), 1.0,
                                        0x1p31, -0x1p31, 0x1p32, 0x1p63, 0x1p64, 65520.0, 464.0, 0x1p-140, 0x1p-24}));
    case 1: return ir::normalize(dtype, random.bits()) & (dtype == DType::tf32 ? ~Bits{0x1FFF} : ~Bits{0});
    case 2:
    case 3: return encode(dtype, random.between(-600, 600) / 2.0);
    default: return encode(dtype, static_cast<double>(static_cast<std::int64_t>(random.bits())) * 0x1p-59);
  }
}

}  // namespace

Bits encode(DType dtype, double value) {
  return ir::evaluate(Opcode::cast, dtype, DType::f64, encode_float(DType::f64, value));
}

Bits random_element(Random& random, DType dtype) {
  if (is_float(dtype)) return random_float(random, dtype);
  switch (random.below(8)) {
    case 0: return random.pick({ir::lowest(dtype), ir::highest(dtype), Bits{0}, ir::normalize(dtype, ~Bits{0})});
    case 1: return ir::normalize(dtype, Bits{1} << random.below(8 * size_of(dtype)));
    case 2:
    case 3:
    case 4: return ir::normalize(dtype, random.bits());
    default: return ir::normalize(dtype, static_cast<Bits>(random.between(-9, 70)));
  }
}

void Buffer::place(Random& random, const std::vector<std::int64_t>& extents, bool aligned) {
  const int per_vector = vector_bytes / size_of(parameter.dtype);
  const int guard = guard_bytes / size_of(parameter.dtype);
  layout.rank = parameter.rank;
  layout.offset = guard + (aligned ? 0 : random.below(per_vector));
  std::int64_t stride = aligned || random.percent(80) ? 1 : random.between(2, 3);
  bool innermost = true;
  for (const int place : random.order(layout.rank, 40)) {
    const int axis = layout.rank - 1 - place;
    layout.extents[axis] = extents[axis];
    if (!aligned && parameter.kind == ParameterKind::ref && random.percent(5)) continue;  // A broadcast view.
    layout.strides[axis] = stride;
    stride *= std::max<std::int64_t>(extents[axis], 1);
    if (aligned && innermost) stride = (stride + per_vector - 1) / per_vector * per_vector;
    if (innermost && random.percent(30)) stride += aligned ? per_vector : random.between(1, 4);
    innermost = false;
  }
  storage_elements = layout.offset + stride + guard;
}

Bytes Buffer::contents(std::uint64_t seed) const {
  const DType dtype = parameter.dtype;
  Random random(seed);
  std::array<Bits, 512> choices{};
  for (Bits& choice : choices) {
    choice = small ? encode(dtype, random.between(-small_limit, small_limit)) : random_element(random, dtype);
  }
  Bytes bytes(storage_elements * size_of(dtype));
  for (std::size_t at = 0; at < bytes.size(); at += size_of(dtype)) {
    ir::write_element(dtype, &bytes[at], choices[random.bits() % choices.size()]);
  }
  return bytes;
}

std::string Buffer::difference(const Bytes& actual, const Bytes& expected) const {
  if (actual == expected) return "";
  const DType dtype = parameter.dtype;
  // A bool is read as a byte, so that one other than 0 or 1 shows.
  const DType stored = dtype == DType::boolean ? DType::u8 : dtype;
  std::string first;
  int wrong = 0;
  for (std::int64_t i = 0; i < storage_elements; ++i) {
    const Bits got = ir::read_element(stored, &actual[i * size_of(dtype)]);
    const Bits wanted = ir::read_element(stored, &expected[i * size_of(dtype)]);
    if (matches(match, dtype, got, wanted) || wrong++ >= 3) continue;
    first += fmt::format("; at offset {}: {}, not {}", i - layout.offset, ir::format_element(stored, got),
                         ir::format_element(stored, wanted));
  }
  return wrong == 0 ? "" : fmt::format("{} elements differ{}", wrong, first);
}

std::string Buffer::describe() const {
  const std::string type = ir::to_string(parameter);
  if (parameter.kind == ParameterKind::scalar) return type + " = " + ir::format_element(parameter.dtype, scalar);
  std::string text =
      fmt::format("{}, extents [{}], strides [{}], {} bytes past alignment", type, fmt::join(layout.shape(), ", "),
                  fmt::join(Integers(layout.strides).first(layout.rank), ", "),
                  layout.offset * size_of(parameter.dtype) % vector_bytes);
  if (partition == PartitionMap{}) return text;
  return text + fmt::format(", grid axes [{}], cyclic {:#b}",
                            fmt::join(std::span(partition.grid_axis).first(layout.rank), ", "), partition.cyclic_axes);
}

}  // namespace safetile::detail::fuzz
