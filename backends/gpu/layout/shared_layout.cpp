#include "backends/gpu/layout/shared_layout.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "ir/specialization.hpp"

namespace safetile::detail::gpu {
namespace {

using ir::vector_bytes;

constexpr int bank_bytes = 4;
constexpr int narrowest_span = 32;

// Every coordinate bit of a shape, the shortest steps first.
Bases coordinate_bits(const Shape& shape) {
  Bases bits;
  for (int step = 1; step < ir::max_tile_elements; step *= 2) {
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
      if (step < shape[axis]) bits.push_back({axis, step});
    }
  }
  return bits;
}

}  // namespace

SharedLayout SharedLayout::row_major(const Shape& shape, int element_bytes) {
  SharedLayout layout;
  layout.element_bytes_ = element_bytes;
  layout.bytes_ = static_cast<int>(ir::element_count(shape)) * element_bytes;
  const std::vector<int> strides = ir::row_major_strides(shape);
  for (const Basis& basis : coordinate_bits(shape))
    layout.bits_[basis] = {basis.step * strides[basis.axis] * element_bytes};
  return layout;
}

SharedLayout SharedLayout::swizzled(const Shape& shape, int inner_axis, int element_bytes) {
  SharedLayout layout = strips(shape, inner_axis, element_bytes, bank_row_bytes, 1);
  for (auto& [basis, bit] : layout.bits_) {
    if (basis.axis != inner_axis && bit.stride < swizzle_rows * layout.span_)
      bit.flip = bit.stride / bank_row_bytes * vector_bytes;
  }
  return layout;
}

SharedLayout SharedLayout::strips(const Shape& shape, int inner_axis, int element_bytes, int span, int period) {
  const int row_bytes = round_up(shape[inner_axis] * element_bytes, std::min(span, narrowest_span));
  span = std::min(power_of_two_factor(row_bytes), span);
  const int rows =
      round_up(static_cast<int>(ir::element_count(shape)) / shape[inner_axis], std::max(swizzle_rows, period / span));
  SharedLayout layout;
  layout.element_bytes_ = element_bytes;
  layout.bytes_ = rows * row_bytes;
  layout.span_ = span;
  Shape row_axes = shape;
  row_axes[inner_axis] = 1;
  const std::vector<int> row_strides = ir::row_major_strides(row_axes);
  for (const Basis& basis : coordinate_bits(shape)) {
    const int distance = basis.step * element_bytes;
    const int along_row = distance < span ? distance : distance * rows;
    layout.bits_[basis] = {basis.axis == inner_axis ? along_row : basis.step * row_strides[basis.axis] * span};
  }
  return layout;
}

SharedLayout SharedLayout::between(const Layout& writer, const Layout& reader, int element_bytes, int budget) {
  SharedLayout layout;
  layout.element_bytes_ = layout.bytes_ = element_bytes;
  Bases unplaced = coordinate_bits(writer.shape());
  const auto place = [&](const Bases& candidates, int up_to_bytes, const auto& wanted) {
    for (const Basis basis : Bases(candidates)) {
      if (layout.bytes_ >= up_to_bytes || !wanted(basis) || std::erase(unplaced, basis) == 0) continue;
      layout.bits_[basis] = {layout.bytes_};
      layout.bytes_ *= 2;
    }
  };
  const auto any = [](Basis /*basis*/) { return true; };
  place(unplaced, vector_bytes,
        [&](Basis basis) { return writer.is_register_bit(basis) && reader.is_register_bit(basis); });
  const int written_bytes = layout.bytes_;
  if (written_bytes < bank_bytes)
    place(unplaced, vector_bytes, [&](Basis basis) { return reader.is_register_bit(basis); });
  const int read_bytes = std::max(layout.bytes_, bank_bytes);
  place(reader.threads(), bank_row_bytes, any);

  for (auto basis = unplaced.end(); basis != unplaced.begin() && layout.bytes_ << unplaced.size() > budget;) {
    --basis;
    if (writer.find_thread_bit(*basis) < 0 && reader.find_thread_bit(*basis) < 0) basis = unplaced.erase(basis);
  }
  place(unplaced, std::numeric_limits<int>::max(), any);

  // The lanes that write in one cycle must reach different banks: those above the bank row flip a free bank bit.
  const int lanes_at_once = log2_of(bank_row_bytes / std::max(written_bytes, bank_bytes));
  const Bases lanes(writer.threads().begin(), writer.threads().begin() + lanes_at_once);
  int free_banks = bank_row_bytes - read_bytes;
  for (const Basis& lane : lanes) free_banks &= ~layout.bit(lane).stride;
  for (const Basis& lane : lanes) {
    if (layout.bit(lane).stride < bank_row_bytes) continue;
    free_banks -= layout.bits_[lane].flip = power_of_two_factor(free_banks);
  }
  return layout;
}

SharedLayout::Bit SharedLayout::bit(Basis basis) const {
  const auto found = bits_.find(basis);
  return found == bits_.end() ? Bit{} : found->second;
}

Basis SharedLayout::find_stride(int stride) const {
  const auto found = std::ranges::find_if(bits_, [&](const auto& entry) { return entry.second.stride == stride; });
  return found == bits_.end() ? Basis{} : found->first;
}

Bases SharedLayout::bits_by_stride() const {
  Bases bits;
  for (const auto& entry : bits_) bits.push_back(entry.first);
  std::ranges::sort(bits, {}, [&](Basis basis) { return bit(basis).stride; });
  return bits;
}

int SharedLayout::contiguous_bytes() const {
  int multiples = vector_bytes;
  for (const auto& [basis, bit] : bits_) {
    multiples |= bit.flip | (bit.stride == power_of_two_factor(bit.stride) ? 0 : bit.stride);
  }
  return power_of_two_factor(multiples);
}

Bases SharedLayout::vector_group(const Layout& layout) const {
  Bases group;
  for (int stride = element_bytes_; stride < contiguous_bytes(); stride *= 2) {
    const Basis basis = find_stride(stride);
    if (!layout.is_register_bit(basis)) break;
    group.push_back(basis);
  }
  return element_bytes_ << group.size() < bank_bytes ? Bases{} : group;
}

int SharedLayout::swizzle_bytes() const {
  unsigned flips = 0;
  for (const auto& entry : bits_) flips |= entry.second.flip;
  return flips == 0 ? 1 : std::max(static_cast<int>(std::bit_ceil(flips + 1)), bank_row_bytes);
}

SharedLayout::Bit SharedLayout::at(const Point& point) const {
  Bit sum;
  for (const auto& [basis, bit] : bits_) {
    if ((point[basis.axis] & basis.step) != 0) sum = {sum.stride + bit.stride, sum.flip ^ bit.flip};
  }
  return sum;
}

Point SharedLayout::occupant_of(const Point& point) const {
  Point occupant = point;
  // A bit flips only bits below its own, so each is settled once those above it are.
  for (int stride = swizzle_bytes() / 2; stride > 0; stride /= 2) {
    const Basis basis = find_stride(stride);
    if (!basis.is_copy() && (at(occupant).flip & stride) != 0) occupant[basis.axis] ^= basis.step;
  }
  return occupant;
}

Point SharedLayout::round_of(const Point& point) const {
  Point round = point;
  for (const auto& entry : bits_) round[entry.first.axis] &= ~entry.first.step;
  return round;
}

SharedLayout SharedLayout::unswizzled() const {
  SharedLayout result = *this;
  for (auto& entry : result.bits_) entry.second.flip = 0;
  return result;
}

SharedLayout SharedLayout::spreading(const Bases& rows, int piece_bytes) const {
  SharedLayout result = unswizzled();
  int free_banks = bank_row_bytes - piece_bytes;
  for (const Basis& row : rows) free_banks &= ~bit(row).stride;
  for (const Basis& row : rows) {
    if (bit(row).stride >= bank_row_bytes) free_banks -= result.bits_[row].flip = power_of_two_factor(free_banks);
  }
  return result;
}

SharedLayout SharedLayout::permuted(const std::vector<int>& axes) const {
  const std::vector<int> destination = inverse_permutation(axes);
  SharedLayout result = *this;
  result.bits_.clear();
  for (const auto& [basis, bit] : bits_) result.bits_[{destination[basis.axis], basis.step}] = bit;
  return result;
}

SharedLayout SharedLayout::reshaped(const Shape& from, const Shape& to) const {
  SharedLayout result = *this;
  result.bits_.clear();
  for (const auto& [basis, bit] : bits_) result.bits_[reshape_basis(basis, from, to)] = bit;
  return result;
}

}  // namespace safetile::detail::gpu
