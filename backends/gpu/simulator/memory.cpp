#include "backends/gpu/simulator/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "backends/gpu/simulator/violation.hpp"

namespace safetile::detail::gpu::simulator {

void SharedMemory::reset(int bytes) {
  bytes_.assign(bytes, poison);
  histories_.resize((bytes + line_bytes - 1) / line_bytes);
  for (History& history : histories_) history.clear();
}

const History& SharedMemory::inspect(const Ordering& ordering, Accessor accessor, std::uint32_t address,
                                     int size) const {
  const std::int64_t offset = std::int64_t{address} - base;
  if (offset < 0 || offset + size > std::ssize(bytes_)) {
    fail("out of bounds: {} bytes at byte {} of {} bytes of shared memory", size, offset, bytes_.size());
  }
  if ((offset & (size - 1)) != 0) fail("misaligned: {} bytes at shared byte {}", size, offset);
  accessor.access.bytes = byte_mask(offset, size);
  const History& history = histories_[offset / line_bytes];
  ordering.check(history, accessor, offset, true);
  return history;
}

std::byte* SharedMemory::access(const Ordering& ordering, Accessor accessor, std::uint32_t address, int size) {
  inspect(ordering, accessor, address, size);
  const std::uint32_t offset = address - base;
  accessor.access.bytes = byte_mask(offset, size);
  ordering.record(histories_[offset / line_bytes], accessor.access);
  return &bytes_[offset];
}

GlobalMemory::GlobalMemory(const std::vector<Parameter>& signature, const ir::Invocation& invocation) {
  for (int index = 0; index < std::ssize(signature); ++index) {
    const Parameter& parameter = signature[index];
    const ir::Argument& argument = invocation.arguments[index];
    const bool empty = std::count(argument.extents.begin(), argument.extents.begin() + parameter.rank, 0) > 0;
    if (parameter.kind != ParameterKind::scalar && !empty) regions_.push_back(make_region(index, parameter, argument));
  }
}

GlobalMemory::Region GlobalMemory::make_region(int index, const Parameter& parameter, const ir::Argument& argument) {
  Region region;
  region.argument = index;
  region.writable = parameter.kind != ParameterKind::ref;
  region.start = reinterpret_cast<std::intptr_t>(argument.data);
  region.run = size_of(parameter.dtype);
  for (int axis = 0; axis < parameter.rank; ++axis) {
    const std::int64_t extent = argument.extents[axis];
    if (extent == 1 || argument.strides[axis] == 0) continue;
    const std::int64_t stride = argument.strides[axis] * region.run;
    if (stride < 0) region.start += (extent - 1) * stride;
    region.axes.push_back({extent, std::abs(stride), 0});
  }
  std::ranges::sort(region.axes, std::greater{}, &Axis::stride);
  while (!region.axes.empty() && region.axes.back().stride == region.run) {
    region.run *= region.axes.back().extent;
    region.axes.pop_back();
  }
  region.span = region.run;
  for (auto index_after = region.axes.size(); index_after > 0; --index_after) {
    Axis& axis = region.axes[index_after - 1];
    axis.reach = region.span;
    region.span += (axis.extent - 1) * axis.stride;
  }
  return region;
}

// `start` is relative to the page.
void GlobalMemory::mark(Page& page, const Region& region, std::size_t axis, std::int64_t start) {
  if (axis == region.axes.size()) {
    const std::int64_t end = std::min<std::int64_t>(start + region.run, page_bytes);
    for (std::int64_t byte = std::max<std::int64_t>(start, 0); byte < end;) {
      const int size = static_cast<int>(std::min(end - byte, line_bytes - byte % line_bytes));
      Line& line = page[byte / line_bytes];
      line.readable |= byte_mask(byte, size);
      if (region.writable) line.writable |= byte_mask(byte, size);
      byte += size;
    }
    return;
  }
  const auto [extent, stride, reach] = region.axes[axis];
  for (std::int64_t step = std::max<std::int64_t>((-start - reach) / stride, 0);
       step < extent && start + step * stride < page_bytes; ++step) {
    mark(page, region, axis + 1, start + step * stride);
  }
}

GlobalMemory::Line& GlobalMemory::line_at(std::uint64_t address) {
  const std::uint64_t number = address / page_bytes;
  if (last_page_ == nullptr || number != last_page_number_) {
    const auto [entry, is_new] = pages_.try_emplace(number);
    last_page_number_ = number;
    last_page_ = &entry->second;
    for (const Region& region : regions_) {
      const auto start = static_cast<std::int64_t>(region.start - number * page_bytes);
      if (is_new && start < page_bytes && start > -region.span) mark(*last_page_, region, 0, start);
    }
  }
  return (*last_page_)[address % page_bytes / line_bytes];
}

std::string GlobalMemory::describe_address(std::uint64_t address) const {
  const auto offset = [&](const Region& region) { return static_cast<std::int64_t>(address - region.start); };
  const auto distance = [&](const Region& region) {
    return offset(region) < 0 ? region.start - address : std::max(offset(region), region.span) - region.span;
  };
  const auto nearest = std::ranges::min_element(regions_, {}, distance);
  if (nearest == regions_.end()) return fmt::format("address {:#x}", address);
  return fmt::format("byte {} of argument {}", offset(*nearest), nearest->argument);
}

std::byte* GlobalMemory::access(const Ordering& ordering, Accessor accessor, std::uint64_t address, int size) {
  if (address % std::bit_ceil<unsigned>(size) != 0) fail("misaligned: {} bytes at {}", size, describe_address(address));
  Line& line = line_at(address);
  Access& access = accessor.access;
  access.bytes = byte_mask(address, size);
  if ((access.bytes & ~line.readable) != 0) {
    fail("out of bounds: {} bytes at {} are not all elements of an argument", size, describe_address(address));
  }
  if (access.writes() && (access.bytes & ~line.writable) != 0) {
    fail("a write to {}, which is read-only", describe_address(address));
  }
  // Nothing can race on what no argument may write, and that is most of what kernels read.
  if ((access.bytes & line.writable) != 0) {
    ordering.check(line.history, accessor, address, false);
    ordering.record(line.history, access);
  }
  return reinterpret_cast<std::byte*>(address);
}

}  // namespace safetile::detail::gpu::simulator
