// Warp matrix functions, declared so that they are refused by name.
#pragma once

#include "cuda_bf16.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };
namespace precision {
using tf32 = float;
}

template <class Use, int m, int n, int k, class T, class Layout = void>
struct fragment {
  static constexpr int num_elements = 8;
  T x[num_elements];
};

template <class Fragment, class T>
__device__ void fill_fragment(Fragment&, T);
template <class Fragment, class... Rest>
__device__ void load_matrix_sync(Fragment&, Rest...);
template <class T, class Fragment, class... Rest>
__device__ void store_matrix_sync(T*, const Fragment&, Rest...);
template <class Fragment, class... Rest>
__device__ void mma_sync(Fragment&, const Rest&...);
__device__ float __float_to_tf32(float);

}  // namespace nvcuda::wmma
