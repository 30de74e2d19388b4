"""Every case, by name."""

from . import attention_cases, bandwidth_cases, convolution_cases, gemm_cases, layer_cases

MODULES = (gemm_cases, layer_cases, convolution_cases, attention_cases, bandwidth_cases)
CASES = {case.name: case for module in MODULES for case in module.cases()}
