#include <fmt/core.h>
#include <safetile/detail/foreign.hpp>
#include <safetile/dlpack.hpp>
#include <safetile/errors.hpp>

#include <algorithm>
#include <array>
#include <string>

#include "runtime/submit.hpp"

namespace safetile::detail {
namespace {

using dlpack::Place;

struct KnownType {
  constexpr KnownType(DType ours, std::uint8_t code)
      : dtype(ours), type{code, static_cast<std::uint8_t>(8 * size_of(ours))} {}

  DType dtype;
  dlpack::Type type;
};

// tf32 comes last: it is exported as the float that it is, and no float is imported as one.
constexpr std::array<KnownType, 16> known_types{{{DType::i8, 0},
                                                 {DType::i16, 0},
                                                 {DType::i32, 0},
                                                 {DType::i64, 0},
                                                 {DType::u8, 1},
                                                 {DType::u16, 1},
                                                 {DType::u32, 1},
                                                 {DType::u64, 1},
                                                 {DType::f16, 2},
                                                 {DType::f32, 2},
                                                 {DType::f64, 2},
                                                 {DType::bf16, 4},
                                                 {DType::boolean, 6},
                                                 {DType::f8e4m3, 10},
                                                 {DType::f8e5m2, 12},
                                                 {DType::tf32, 2}}};

std::string describe(dlpack::Type type) {
  const DType dtype = dtype_for(type);
  if (dtype != DType::none) return name_of(dtype);
  return fmt::format("DLPack's type {} of {} bits and {} lanes", type.code, type.bits, type.lanes);
}

std::string describe(dlpack::Device device) {
  if (device.is_host()) return "in host memory";
  if (device.place == Place::rocm) return fmt::format("on amd:{}", device.index);
  if (device.place == Place::cuda || device.place == Place::cuda_managed)
    return fmt::format("on cuda:{}", device.index);
  return fmt::format("on DLPack's device type {}", static_cast<int>(device.place));
}

dlpack::Device place_of(const Backend& backend, bool is_pinned) {
  if (backend.shares_host_memory()) return {};
  const bool is_cuda = backend.name().starts_with("cuda");
  if (is_pinned) return {is_cuda ? Place::cuda_host : Place::rocm_host};
  return {is_cuda ? Place::cuda : Place::rocm, backend.index()};
}

bool can_reach(const Backend& backend, dlpack::Device memory) {
  if (memory.place == Place::cuda_managed) memory.place = Place::cuda;
  return backend.shares_host_memory() ? memory.is_host() : memory == place_of(backend, false);
}

/// What a managed tensor that safetile exports points to.
template <class Header>
struct Export {
  Header header{};
  TensorData tensor;
};

void make_ready(const TensorData& tensor, bool is_writable, const Stream* consumer) {
  Backend& backend = tensor.live().storage->backend();
  if (consumer != nullptr && consumer->device() != device_of(tensor)) {
    throw DeviceError(fmt::format("to_dlpack: the tensor is on {}, but the stream is on {}", backend.name(),
                                  consumer->device().name()));
  }
  tensor.storage->share();
  const bool host_waits = consumer == nullptr || tensor.storage->is_in_host_memory();
  const Pending ready = note_foreign_use(host_waits ? Stream(device_of(tensor)) : *consumer, tensor, is_writable);
  if (host_waits) ready.ticket.queue->wait(ready.ticket.serial);
  if (ready.outcome) ready.outcome->collect(poisoned_tensor);
}

template <class Header>
Header& make_export(const TensorData& tensor, bool is_writable, const Stream* consumer) {
  make_ready(tensor, is_writable, consumer);
  auto* const made = new Export<Header>{.tensor = tensor};
  Layout& layout = made->tensor.layout;
  made->header.tensor = {.data = layout.size() > 0 ? address_of(tensor) : nullptr,
                         .device = place_of(tensor.storage->backend(), tensor.storage->is_pinned()),
                         .rank = layout.rank,
                         .type = std::ranges::find(known_types, tensor.dtype, &KnownType::dtype)->type,
                         .shape = layout.extents.data(),
                         .strides = layout.strides.data()};
  made->header.context = made;
  made->header.deleter = [](Header* header) { delete static_cast<Export<Header>*>(header->context); };
  return made->header;
}

}  // namespace

const dlpack::Tensor& Managed::tensor() const {
  if (unversioned != nullptr) return unversioned->tensor;
  if (versioned == nullptr) throw OwnershipError("from_dlpack was given a null pointer");
  if (versioned->version.major != dlpack::Version{}.major) {
    throw Error(fmt::format("the tensor is of DLPack {}.{}, and safetile reads only 0.x and 1.x; ask for one of those",
                            versioned->version.major, versioned->version.minor));
  }
  return versioned->tensor;
}

void Managed::release() const noexcept {
  if (versioned != nullptr && versioned->deleter != nullptr) versioned->deleter(versioned);
  if (unversioned != nullptr && unversioned->deleter != nullptr) unversioned->deleter(unversioned);
}

DType dtype_for(dlpack::Type type) {
  const auto* const known = std::ranges::find(known_types, type, &KnownType::type);
  return known != known_types.end() ? known->dtype : DType::none;
}

TensorData view_dlpack(const dlpack::Tensor& tensor, const Device& device, DType dtype, int rank) {
  if (!can_reach(backend_of(device), tensor.device)) {
    throw DeviceError(fmt::format("the DLPack tensor is {}, and {} cannot reach that; copy it there first",
                                  describe(tensor.device), device.name()));
  }
  if (dtype_for(tensor.type) != dtype || tensor.rank != rank) {
    throw ShapeError(fmt::format("the DLPack tensor holds {} in {} axes, and not {} in {}", describe(tensor.type),
                                 tensor.rank, name_of(dtype), rank));
  }
  if (rank > 0 && tensor.shape == nullptr) throw ShapeError("the DLPack tensor has no shape");
  const auto axes = static_cast<std::size_t>(rank);
  const auto first = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
  return borrow_memory(device, dtype, reinterpret_cast<const void*>(first), {tensor.shape, axes},
                       {tensor.strides, tensor.strides != nullptr ? axes : 0});
}

TensorData import_dlpack(Managed managed, const Device& device, const Stream* ready, DType dtype, int rank,
                         bool is_writable) {
  TensorData tensor = view_dlpack(managed.tensor(), device, dtype, rank);
  if (is_writable && managed.is_read_only())
    throw OwnershipError("the DLPack tensor is read-only; import it with a const element type, and write its clone()");
  if (ready != nullptr) note_foreign_use(*ready, tensor, true);
  keep_with(tensor, {tensor.storage.get(), [managed](const void* /*unused*/) { managed.release(); }});
  return tensor;
}

DLManagedTensorVersioned* export_dlpack(const TensorData& tensor, bool is_writable, const Stream* consumer) {
  auto& header = make_export<dlpack::Versioned>(tensor, is_writable, consumer);
  header.flags = is_writable ? 0 : dlpack::read_only;
  return reinterpret_cast<DLManagedTensorVersioned*>(&header);
}

DLManagedTensor* export_unversioned_dlpack(const TensorData& tensor, const Stream* consumer) {
  return reinterpret_cast<DLManagedTensor*>(&make_export<dlpack::Unversioned>(tensor, true, consumer));
}

}  // namespace safetile::detail
