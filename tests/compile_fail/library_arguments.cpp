// What the host may not pass to the kernel library.
#include "tests/compile_fail/mistake.hpp"

using Vector = st::Tensor<float, 1>;
using Matrix = st::Tensor<float, 2>;

#if TWINS || A_SOFTMAX_INTO_ANOTHER_RANK  // a tensor has the wrong rank for this kernel: reshape it
#include <safetile/kernels/softmax.hpp>
auto normalize(MISTAKE(Vector, Matrix) & y, const Matrix& x) { return st::kernels::softmax(y, x); }
#endif

#if TWINS || ATTENTION_WITH_NO_BATCH_AXIS  // one element type, and [batch, heads, length, head size]
#include <safetile/kernels/attention.hpp>
using Heads = st::Tensor<st::bf16, MISTAKE(3, 4)>;
auto attend(Heads& o, const Heads& x) { return st::kernels::attention(o, x, x, x); }
#endif
