"""The Triton peer for attention's forward pass. Lengths are multiples of every block."""

import math
from collections.abc import Mapping
from functools import partial

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .work import Launch

# Each is (queries, keys, warps, stages).
CONFIGURATIONS = ((128, 128, 8, 3), (128, 128, 8, 2), (128, 64, 8, 3), (128, 64, 4, 2), (64, 64, 4, 3), (64, 64, 4, 2))
LOG2_E = tl.constexpr(math.log2(math.e))


@triton.jit
def visit_keys(
    state: tl.tuple,
    queries: tl.tensor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    head_start: tl.tensor,
    begin: tl.tensor,
    end: tl.tensor,
    positions: tl.tensor,
    MASKED: tl.constexpr,
    SCALE: tl.constexpr,
    CAP: tl.constexpr,
    KEYS: tl.constexpr,
) -> tl.tuple:
    """Adds the keys from `begin` to `end` to a running softmax, whose exponents are in base 2."""
    weighted, total, highest = state
    to_exponent: tl.constexpr = (CAP if CAP else SCALE) * LOG2_E
    for first in tl.range(begin, end, KEYS):
        scores = tl.dot(queries, k.load([head_start + first, 0]).T)
        if CAP:
            scores *= SCALE / CAP
            scores = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [scores], tl.float32, True, 1)
        if MASKED:
            scores = tl.where(positions[:, None] >= first + tl.arange(0, KEYS)[None, :], scores, float("-inf"))
        shift = tl.maximum(highest, tl.max(scores, 1) * to_exponent)
        powers = tl.exp2(scores * to_exponent - shift[:, None])
        decay = tl.exp2(highest - shift)
        total = total * decay + tl.sum(powers, 1)
        weighted = tl.dot(powers.to(tl.bfloat16), v.load([head_start + first, 0]), weighted * decay[:, None])
        highest = shift
    return weighted, total, highest


@triton.jit
def attention(
    o: tl.tensor_descriptor,
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    length: tl.tensor,
    CAUSAL: tl.constexpr,
    CAP: tl.constexpr,
    D: tl.constexpr,
    SCALE: tl.constexpr,
    QUERIES: tl.constexpr,
    KEYS: tl.constexpr,
) -> None:
    # The last queries see the most keys, so they start first.
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * QUERIES
    start = tl.program_id(1) * length
    positions = first + tl.arange(0, QUERIES)
    queries = q.load([start + first, 0])
    highest = tl.full((QUERIES,), float("-inf"), tl.float32)
    state = (tl.zeros((QUERIES, D), tl.float32), tl.zeros((QUERIES,), tl.float32), highest)
    state = visit_keys(state, queries, k, v, start, 0, first if CAUSAL else length, positions, False, SCALE, CAP, KEYS)
    if CAUSAL:
        state = visit_keys(state, queries, k, v, start, first, first + QUERIES, positions, True, SCALE, CAP, KEYS)
    weighted, total, _ = state
    o.store([start + first, 0], (weighted * (1.0 / total)[:, None]).to(tl.bfloat16))


def forms(
    o: torch.Tensor, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool, cap: int = 0
) -> Mapping[str, Launch]:
    batch, heads, length, d = q.shape
    launches: dict[str, Launch] = {}
    for queries, keys, warps, stages in CONFIGURATIONS:
        blocks = zip((o, q, k, v), (queries, queries, keys, keys), strict=True)
        descriptors = [TensorDescriptor.from_tensor(tensor.view(-1, d), [rows, d]) for tensor, rows in blocks]
        arguments = (*descriptors, length, causal, cap, d, d**-0.5, queries, keys)
        launches[f"{queries}x{keys}/{warps}/{stages}"] = partial(
            attention[length // queries, batch * heads], *arguments, num_warps=warps, num_stages=stages
        )
    return launches
