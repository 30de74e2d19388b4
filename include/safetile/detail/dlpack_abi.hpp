// DLPack 1's structs, as its specification lays them out, so that safetile builds with any <dlpack/dlpack.h> or none.
#pragma once

#include <cstdint>

namespace safetile::detail::dlpack {

struct Version {
  std::uint32_t major = 1;
  std::uint32_t minor = 1;
};

enum class Place : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, rocm = 10, rocm_host = 11, cuda_managed = 13 };

struct Device {
  Place place = Place::cpu;
  std::int32_t index = 0;

  bool is_host() const { return place == Place::cpu || place == Place::cuda_host || place == Place::rocm_host; }
  friend bool operator==(const Device&, const Device&) = default;
};

struct Type {
  std::uint8_t code = 0;
  std::uint8_t bits = 0;
  std::uint16_t lanes = 1;

  friend bool operator==(const Type&, const Type&) = default;
};

struct Tensor {
  void* data = nullptr;
  Device device{};
  std::int32_t rank = 0;
  Type type{};
  std::int64_t* shape = nullptr;
  std::int64_t* strides = nullptr;  ///< In elements; null for row-major.
  std::uint64_t byte_offset = 0;
};

/// DLManagedTensor.
struct Unversioned {
  Tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

inline constexpr std::uint64_t read_only = 1;
inline constexpr std::uint64_t is_copy = 2;

/// DLManagedTensorVersioned.
struct Versioned {
  Version version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

/// The table in a Python type's __dlpack_c_exchange_api__. Its calls give 0, or set a Python error.
struct ExchangeApi {
  Version version;
  const ExchangeApi* older;
  void* allocate;
  int (*export_owned)(void* object, Versioned** exported);
  void* import_owned;
  /// May be null. What it describes lasts until Python runs again.
  int (*describe)(void* object, Tensor* tensor);
  int (*current_stream)(Place place, std::int32_t index, void** stream);
};

}  // namespace safetile::detail::dlpack
