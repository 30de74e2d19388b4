// Projects rely on cuBLAS's header for the number types that it includes.
#pragma once

#include "cuComplex.h"
#include "cuda_bf16.h"

using cublasHandle_t = struct cublasContext*;
using cublasLtHandle_t = struct cublasLtContext*;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
