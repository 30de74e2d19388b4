"""The kernels as a PyTorch operator, for autograd, torch.compile and CUDA graphs."""

import math
from typing import Any

import torch

from .kernels import swiglu as forward_kernel
from .kernels import swiglu_backward as backward_kernel


def _rows(tensor: torch.Tensor) -> torch.Tensor:
    """As a matrix. The kernels take any strides, so this seldom copies."""
    if tensor.dim() == 2:
        return tensor
    return tensor.reshape(math.prod(tensor.shape[:-1]), math.prod(tensor.shape[-1:]))


def _new_like(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    if gate.shape != up.shape:
        raise ValueError(f"swiglu needs equal shapes, not {tuple(gate.shape)} and {tuple(up.shape)}")
    return gate.new_empty(gate.shape)


@torch.library.custom_op("safetile_example::swiglu", mutates_args=())
def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    """silu(gate) * up, for float32, bfloat16 or float64."""
    out = _new_like(gate, up)
    forward_kernel(_rows(out), _rows(gate), _rows(up))
    return out


@torch.library.custom_op("safetile_example::swiglu_backward", mutates_args=())
def swiglu_backward(d_out: torch.Tensor, gate: torch.Tensor, up: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    d_gate, d_up = _new_like(gate, up), _new_like(gate, up)
    backward_kernel(_rows(d_gate), _rows(d_up), _rows(d_out), _rows(gate), _rows(up))
    return d_gate, d_up


def _save(ctx: Any, inputs: tuple[torch.Tensor, torch.Tensor], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _backward(ctx: Any, d_out: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return swiglu_backward(d_out, *ctx.saved_tensors)


swiglu.register_fake(_new_like)
swiglu_backward.register_fake(lambda d_out, gate, up: (_new_like(gate, up), _new_like(gate, up)))
swiglu.register_autograd(_backward, setup_context=_save)
