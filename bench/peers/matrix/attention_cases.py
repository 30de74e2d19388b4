"""Attention, forward and backward, against cuDNN, Triton and PyTorch."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from . import triton_attention
from .work import (
    DEVICE,
    Call,
    Case,
    Expectation,
    Launch,
    Peer,
    Tensors,
    Work,
    empty,
    integers,
    normal,
    peer,
    some_of,
    uneven_offsets,
)

TOKENS = 32768
HEADS = 16
LENGTHS = (2048, 4096, 8192, 16384)
MASKS = {"full": False, "causal": True}
SAMPLED_HEADS = 3
CAP = 30  # As in operations/attention_soft_cap.cpp.


def soft_cap(score: torch.Tensor, *_position: torch.Tensor) -> torch.Tensor:
    return CAP * torch.tanh(score / CAP)


def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool, capped: bool = False) -> torch.Tensor:
    """The reference, for float64 operands of ... x length x d."""
    scores = q @ k.mT * q.shape[-1] ** -0.5
    if capped:
        scores = soft_cap(scores)
    if causal:
        later = torch.ones(scores.shape[-2:], dtype=torch.bool, device=DEVICE).triu(1)
        scores = scores.masked_fill(later, float("-inf"))
    return scores.softmax(-1) @ v


def expect_heads(outputs: Tensors, inputs: Tensors, of: Callable[..., Tensors], tolerance: float = 1e-2) -> Expectation:
    """`of` gives one head of each output from that head of each input, in float64."""
    count = outputs[0].shape[:2].numel()
    heads = some_of(count, SAMPLED_HEADS)

    def sample(tensor: torch.Tensor) -> torch.Tensor:
        group = count // tensor.shape[:2].numel()
        return tensor.flatten(0, 1)[heads // group]

    def reference() -> Tensors:
        results = [of(*head) for head in zip(*(sample(each).double() for each in inputs), strict=True)]
        return [torch.stack(each) for each in zip(*results, strict=True)]

    return Expectation(outputs, sample, reference, tolerance)


def forward_operations(q: torch.Tensor, causal: bool) -> float:
    return (2 if causal else 4) * q.numel() * q.shape[-2]


def cudnn(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=q.shape != k.shape)


def forward(length: int, causal: bool, heads: int = HEADS, key_heads: int = HEADS, d: int = 128) -> Work:
    batch = TOKENS // length
    q, k, v = (normal(batch, each, length, d) for each in (heads, key_heads, key_heads))
    o = torch.empty_like(q)
    return Work(
        forward_operations(q, causal),
        expect_heads([o], (q, k, v), lambda q, k, v: [attend(q, k, v, causal=causal)]),
        Call("attention", [(o, q, k, v)], {"causal": causal}),
        [
            peer("cuDNN", partial(cudnn, q, k, v, causal)),
            Peer("Triton", partial(triton_attention.forms, o, q, k, v, causal)),
        ],
    )


def backward(length: int, causal: bool) -> Work:
    d_o, q, k, v = (normal(TOKENS // length, HEADS, length, 128) for _ in range(4))
    dq, dk, dv, o = (torch.empty_like(q) for _ in range(4))
    lse = empty(*q.shape[:3], dtype=torch.float32)

    def gradients(function: Callable[..., torch.Tensor], d_o: torch.Tensor, *inputs: torch.Tensor) -> Launch:
        """Runs the forward pass now, and the backward pass at each launch."""
        leaves = [each.detach().requires_grad_() for each in inputs]
        return partial(torch.autograd.grad, function(*leaves, causal), leaves, d_o, retain_graph=True)

    return Work(
        2.5 * forward_operations(q, causal),
        expect_heads((dq, dk, dv), (d_o, q, k, v), lambda *head: gradients(attend, *head)()),
        Call("attention/backward", [(dq, dk, dv, d_o, q, k, v, o, lse)], {"causal": causal}),
        [Peer("cuDNN", lambda: {"": gradients(cudnn, d_o, q, k, v)})],
        prelude=Call("attention/with_lse", [(o, lse, q, k, v)], {"causal": causal}),
    )


def flex(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Mapping[str, Launch]:
    # It takes seconds to import.
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    length = q.shape[-2]
    mask = create_block_mask(lambda _batch, _head, query, key: query >= key, None, None, length, length, DEVICE)
    return {"": partial(torch.compile(flex_attention, dynamic=False), q, k, v, score_mod=soft_cap, block_mask=mask)}


def soft_capped(length: int) -> Work:
    q, k, v = (normal(TOKENS // length, HEADS, length, 128) for _ in range(3))
    q *= 4  # With smaller scores, a side that left out the cap would pass.
    o = torch.empty_like(q)
    return Work(
        forward_operations(q, causal=True),
        expect_heads([o], (q, k, v), lambda q, k, v: [attend(q, k, v, causal=True, capped=True)]),
        Call("attention/soft_cap", [(o, q, k, v)], {"causal": True}),
        [Peer("flex", partial(flex, q, k, v)), Peer("Triton", partial(triton_attention.forms, o, q, k, v, True, CAP))],
    )


def packed(sequences: int) -> Work:
    q, k, v = (normal(TOKENS, HEADS, 128) for _ in range(3))
    o = torch.empty_like(q)
    bounds = uneven_offsets(TOKENS, sequences)
    lengths = [end - begin for begin, end in itertools.pairwise(bounds)]
    offsets, heads = integers(bounds), some_of(HEADS, SAMPLED_HEADS)
    layout = (offsets, offsets, max(lengths), max(lengths))

    def sample(tensor: torch.Tensor) -> torch.Tensor:
        return tensor[:, heads].transpose(0, 1)

    def reference() -> Tensors:
        parts = zip(*(sample(each).double().split(lengths, 1) for each in (q, k, v)), strict=True)
        return [torch.cat([attend(q, k, v, causal=True) for q, k, v in parts], 1)]

    # The two calls between which torch.nn.attention.varlen chooses.
    def flash() -> torch.Tensor:
        return torch.ops.aten._flash_attention_forward(q, k, v, *layout, 0.0, True, False)[0]

    def ragged_cudnn() -> torch.Tensor:
        return torch.ops.aten._cudnn_attention_forward(q, k, v, None, *layout, True, 0.0, True, False)[0]

    return Work(
        2 * q[0].numel() * sum(length**2 for length in lengths),
        Expectation([o], sample, reference),
        Call("attention/packed", [(o, q, k, v, offsets)], {"causal": True}),
        [peer("flash", flash), peer("cuDNN", ragged_cudnn)],
    )


def cases() -> Iterator[Case]:
    for (mask, causal), length in itertools.product(MASKS.items(), LENGTHS):
        goals: dict[tuple[str, ...], float | None] = {("cuDNN",): 0.88, ("Triton",): 1.0}
        make = partial(forward, length, causal)
        yield Case(f"attention/forward/{mask}/{length}", make, goals, compiled={"Triton": mask})
    for (mask, causal), length in itertools.product(MASKS.items(), LENGTHS):
        yield Case(f"attention/backward/{mask}/{length}", partial(backward, length, causal), {("cuDNN",): 0.65})
    for mask, causal in MASKS.items():
        make = partial(forward, 8192, causal, heads=32, key_heads=32, d=64)
        yield Case(f"attention/head_64/{mask}/8192", make, {("cuDNN",): 0.7})
    yield Case("attention/grouped/causal/8192", partial(forward, 8192, True, key_heads=4), {("cuDNN",): 0.88})
    compiled = {"flex": "capped", "Triton": "capped"}
    yield Case(
        "attention/soft_cap/causal/8192", partial(soft_capped, 8192), {("flex", "Triton"): 0.7}, compiled=compiled
    )
    yield Case("attention/packed/causal/12", partial(packed, 12), {("flash", "cuDNN"): 0.7})
