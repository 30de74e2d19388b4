#include "backends/gpu/runtime/copy_kernels.hpp"

#include <algorithm>
#include <array>

#include "backends/gpu/runtime/support_code.hpp"

namespace safetile::detail::gpu {
namespace {

/// Two layouts from their last axis to their first, as the kernel's `Axes` has it.
struct Axes {
  std::array<std::int64_t, max_rank> extents;
  std::array<std::int64_t, max_rank> target_strides;
  std::array<std::int64_t, max_rank> source_strides;
};

}  // namespace

const char* const copy_kernels_source = R"(
struct Axes { long long extents[6], target_strides[6], source_strides[6]; };

#define FOR_EACH(i, count) \
  for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

extern "C" __global__ void safetile_fill(unsigned long long* data, long long count, unsigned long long value) {
  FOR_EACH(i, count) data[i] = value;
}

extern "C" __global__ void safetile_copy(void* target, const void* source, long long count, Axes axes, int size) {
  FOR_EACH(i, count) {
    long long rest = i, to = 0, from = 0;
#pragma unroll
    for (int axis = 0; axis < 6; ++axis) {
      if (axes.extents[axis] <= 1) continue;
      const long long position = rest % axes.extents[axis];
      to += position * axes.target_strides[axis];
      from += position * axes.source_strides[axis];
      rest /= axes.extents[axis];
    }
    if (size == 1) ((char*)target)[to] = ((const char*)source)[from];
    if (size == 2) ((short*)target)[to] = ((const short*)source)[from];
    if (size == 4) ((int*)target)[to] = ((const int*)source)[from];
    if (size == 8) ((long long*)target)[to] = ((const long long*)source)[from];
  }
}
)";

void CopyKernels::fill(StreamHandle stream, std::byte* data, std::int64_t count, int element_size, Bits value) {
  const auto low = static_cast<std::uint32_t>(value);
  if (element_size <= 4) return chip_.check(chip_.fill(data, count, element_size, low, stream), "fill a tensor");
  if (value >> 32 == low) return chip_.check(chip_.fill(data, 2 * count, 4, low, stream), "fill a tensor");
  std::array<void*, 3> parameters{static_cast<void*>(&data), &count, &value};
  launch(stream, "safetile_fill", count, parameters.data());
}

void CopyKernels::copy(StreamHandle stream, const Strided& target, const Strided& source, int element_size) {
  std::int64_t count = target.layout.size();
  if (target.layout.is_row_major() && source.layout.is_row_major()) {
    const Transfer all{target.first, source.first, static_cast<std::size_t>(count) * element_size};
    return chip_.check(chip_.copy(all, stream), "copy a tensor");
  }
  Axes axes{target.layout.extents, target.layout.strides, source.layout.strides};
  for (auto* list : {&axes.extents, &axes.target_strides, &axes.source_strides}) std::ranges::reverse(*list);
  std::byte* to = target.first;
  std::byte* from = source.first;
  std::array<void*, 5> parameters{static_cast<void*>(&to), static_cast<void*>(&from), &count, &axes, &element_size};
  launch(stream, "safetile_copy", count, parameters.data());
}

void CopyKernels::launch(StreamHandle stream, const char* name, std::int64_t count, void** parameters) {
  constexpr int threads = 256;
  constexpr int blocks_per_multiprocessor = 32;
  if (!module_) module_.emplace(chip_, support_code(chip_, copy_kernels_source, "safetile_copy"));
  const auto blocks =
      std::min<std::int64_t>((count + threads - 1) / threads, chip_.multiprocessors * blocks_per_multiprocessor);
  chip_.check(chip_.launch({module_->function(name), static_cast<unsigned>(blocks), threads, 0, parameters}, stream),
              "copy or fill a tensor");
}

}  // namespace safetile::detail::gpu
