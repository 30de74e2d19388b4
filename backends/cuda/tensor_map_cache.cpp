#include "backends/cuda/tensor_map_cache.hpp"

#include <algorithm>

namespace safetile::detail::cuda {
namespace {

CUtensorMapDataType data_type(DType type) {
  switch (type) {
    case DType::f16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case DType::bf16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case DType::tf32:  // Stored already rounded; as TFLOAT32 the copy would convert it.
    case DType::f32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case DType::f64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case DType::i32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case DType::u32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case DType::i64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case DType::u64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    default: return size_of(type) == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
  }
}

CUtensorMapSwizzle swizzle(int bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

CUtensorMap encode(const gpu::TensorMap& map, const ir::Argument& tensor) {
  constexpr cuuint64_t stride_unit = 16;
  std::array<cuuint64_t, max_rank> extents{};
  std::array<cuuint64_t, max_rank> strides{};
  std::array<cuuint32_t, max_rank> box{};
  std::array<cuuint32_t, max_rank> steps{};
  cuuint64_t span = 0;
  for (std::size_t i = 0; i < map.axes.size(); ++i) {
    extents[i] = tensor.extents[map.axes[i]];
    // The driver counts the elements that a box skips too.
    box[i] = map.box[i] * map.step(i);
    steps[i] = map.step(i);
    // An axis of extent 1 may have any stride, but the driver takes only those that a longer axis could have.
    const cuuint64_t packed = std::max((span + stride_unit - 1) / stride_unit * stride_unit, stride_unit);
    strides[i] = extents[i] > 1 ? tensor.strides[map.axes[i]] * size_of(map.dtype) : packed;
    span = std::max(span, extents[i] * strides[i]);
  }
  alignas(128) CUtensorMap descriptor{};
  // The stride of the first axis is one element, and is not passed.
  check(driver().cuTensorMapEncodeTiled(
            &descriptor, map.rounds ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : data_type(map.dtype),
            static_cast<cuuint32_t>(map.axes.size()), tensor.data, extents.data(), strides.data() + 1, box.data(),
            steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(map.swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "describe a tensor to the copy engine");
  return descriptor;
}

}  // namespace

CUtensorMap* TensorMapCache::find_or_encode(const gpu::TensorMap& map, const ir::Argument& tensor) {
  for (std::size_t i = 0; i < std::min(encoded_, capacity); ++i) {
    const ir::Argument& known = tensors_[i];
    if (known.data == tensor.data && known.extents == tensor.extents && known.strides == tensor.strides) {
      return &descriptors_[i];
    }
  }
  const std::size_t oldest = encoded_ % capacity;
  descriptors_[oldest] = encode(map, gpu::mapped_tensor(map, tensor));
  tensors_[oldest] = tensor;
  ++encoded_;
  return &descriptors_[oldest];
}

}  // namespace safetile::detail::cuda
