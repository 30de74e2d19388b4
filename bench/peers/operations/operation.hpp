// The operations that compare_matrix.py times. They are spread over many files, so that they build in parallel.
#pragma once

#include <safetile/kernels/gemm_options.hpp>

#include <cstddef>
#include <map>
#include <span>
#include <string>

#include "bench/peers/interface.hpp"

namespace safetile::bench {

/// Tensors, outputs first, and integer settings by name.
class Arguments {
 public:
  Arguments(std::span<const TensorData* const> tensors, std::map<std::string, int> settings);

  template <int Rank, class T = bf16>
  View<T, Rank> tensor(std::size_t position) const {
    return as<T, Rank>(data(position));
  }
  const TensorData* data(std::size_t position) const;

  /// A setting, or 0 if it is not given. Each can be taken once.
  int take(const std::string& name);
  Options take_options();
  kernels::GemmOptions take_gemm_options();
  /// For an operation that has no parameter for its options. Any that are given replace all of its own.
  Op<> with_options(Op<> op);
  /// Throws if a setting is left, since a variant that changes nothing would mislead.
  void expect_all_taken() const;

 private:
  std::span<const TensorData* const> tensors_;
  std::map<std::string, int> settings_;
};

using Operation = Op<> (*)(Arguments&);

/// Returns true, so that it can initialise a global.
bool add_operation(const char* name, Operation operation) noexcept;

}  // namespace safetile::bench
