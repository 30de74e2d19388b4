// The whole kernel library. Each header below also stands alone.
#pragma once

#include <safetile/kernels/attention.hpp>
#include <safetile/kernels/attention_backward.hpp>
#include <safetile/kernels/cross_entropy.hpp>
#include <safetile/kernels/cumulative_sum.hpp>
#include <safetile/kernels/decode_attention.hpp>
#include <safetile/kernels/dropout.hpp>
#include <safetile/kernels/embedding.hpp>
#include <safetile/kernels/gated_mlp.hpp>
#include <safetile/kernels/gemm.hpp>
#include <safetile/kernels/gemm_block_scaled.hpp>
#include <safetile/kernels/gemm_int4.hpp>
#include <safetile/kernels/gemv.hpp>
#include <safetile/kernels/histogram.hpp>
#include <safetile/kernels/layer_norm.hpp>
#include <safetile/kernels/layer_norm_backward.hpp>
#include <safetile/kernels/map.hpp>
#include <safetile/kernels/reduce.hpp>
#include <safetile/kernels/rms_norm.hpp>
#include <safetile/kernels/rotary_embedding.hpp>
#include <safetile/kernels/softmax.hpp>
#include <safetile/kernels/stencil.hpp>
#include <safetile/kernels/transpose.hpp>
#include <safetile/kernels/variance.hpp>
