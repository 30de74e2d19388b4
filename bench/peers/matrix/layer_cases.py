"""The products of particular layers: with quantised operands, gated, and grouped by expert."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial

import torch

from . import triton_layers
from .gemm_cases import NARROW, matmul, normal_fp8, operands
from .work import (
    DEVICE,
    Call,
    Case,
    Expectation,
    Launch,
    Peer,
    Work,
    copies,
    empty,
    expect_rows,
    integers,
    normal,
    peer,
    rotating,
    uneven_offsets,
)

BLOCK = 128  # The elements along an axis that share a scale.
WIDTH = 8192


def scales(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device=DEVICE) + 0.5


def block_scaled(side: int) -> Work:
    c, (a, b) = empty(side, side), operands(normal_fp8, side, side, side, "nk")
    # cuBLASLt takes them in no other layout.
    a_scales, b_scales = scales(side // BLOCK, side).mT, scales(side // BLOCK, side // BLOCK).mT

    def reference(rows: torch.Tensor) -> torch.Tensor:
        left = a.double()[rows] * a_scales[rows].repeat_interleave(BLOCK, 1)
        return left @ (b.double() * b_scales.repeat_interleave(BLOCK, 0).repeat_interleave(BLOCK, 1))

    tensors = (c, a, a_scales, b, b_scales)
    return Work(
        2 * side**3,
        expect_rows(c, reference),
        Call("gemm/block_scaled", [tensors]),
        [
            peer("cuBLASLt", partial(torch._scaled_mm, a, b, a_scales, b_scales, out_dtype=c.dtype, out=c)),
            Peer("Triton", partial(triton_layers.block_scaled_forms, *tensors)),
        ],
    )


def int4(tokens: int) -> Work:
    c, a = empty(tokens, WIDTH), normal(tokens, WIDTH)
    values = torch.randint(-8, 8, (WIDTH, WIDTH), dtype=torch.int8, device=DEVICE)  # Indexed by n, k.
    group_scales = scales(WIDTH // BLOCK, WIDTH).bfloat16()
    each_scale = group_scales.repeat_interleave(BLOCK, 0)
    rotation = copies if tokens <= NARROW else lambda *weights: [weights]

    def int4pack() -> Mapping[str, Launch]:
        biased = (values + 8).to(torch.uint8)
        packed = torch._convert_weight_to_int4pack((biased[:, ::2] << 4 | biased[:, 1::2]).contiguous(), 8)
        scales_and_zeros = torch.stack([group_scales, torch.zeros_like(group_scales)], -1)
        arguments = [(a, weights, BLOCK, both) for weights, both in rotation(packed, scales_and_zeros)]
        return {"": rotating(torch._weight_int4pack_mm, arguments)}

    def dequantized() -> Mapping[str, Launch]:
        weights = (values * each_scale.mT).contiguous().mT
        return {"": rotating(partial(matmul, c, a), rotation(weights))}

    ours = rotation(empty(WIDTH, WIDTH // 8, dtype=torch.int32), group_scales)
    return Work(
        2 * tokens * WIDTH**2,
        expect_rows(c, lambda rows: a[rows].double() @ (values.mT * each_scale.double())),
        Call("gemm/int4", [(c, a, *weights) for weights in ours]),
        [Peer("int4pack", int4pack), Peer("cuBLAS", dequantized)],
        prelude=Call("pack_int4", [(packed, values.mT) for packed, _ in ours]),
    )


def grouped(experts: int, tokens: int, n: int, k: int) -> Work:
    c, a, b = empty(tokens, n), normal(tokens, k), normal(experts, n, k).mT
    bounds = uneven_offsets(tokens, experts)
    parts = [slice(*pair) for pair in itertools.pairwise(bounds)]
    products = [(c[part], a[part], weights) for part, weights in zip(parts, b, strict=True)]
    # The first, middle and last row of each expert.
    rows = [[part.start, (part.start + part.stop) // 2, part.stop - 1] for part in parts]

    def reference() -> list[torch.Tensor]:
        return [torch.stack([a[some].double() @ weights.double() for some, weights in zip(rows, b, strict=True)])]

    def loop() -> None:
        for product in products:
            matmul(*product)

    return Work(
        2 * tokens * n * k,
        Expectation([c], lambda result: result[torch.tensor(rows, device=DEVICE)], reference),
        Call("gemm/grouped", [(c, a, b, integers(bounds))]),
        [peer("grouped", partial(torch._grouped_mm, a, b, integers(bounds[1:]))), peer("cuBLAS", loop)],
    )


def gated_mlp(tokens: int, n: int, k: int) -> Work:
    h, x = empty(tokens, n), normal(tokens, k)
    gate, up = (normal(n, k).mul_(k**-0.5).mT for _ in range(2))  # The sums then lie where SiLU bends.

    def reference(rows: torch.Tensor) -> torch.Tensor:
        some = x[rows].double()
        return torch.nn.functional.silu(some @ gate.double()) * (some @ up.double())

    def unfused() -> Mapping[str, Launch]:
        gates, ups = torch.empty_like(h), torch.empty_like(h)

        def launch() -> None:
            matmul(gates, x, gate)
            matmul(ups, x, up)
            triton_layers.apply_gates(h, gates, ups)

        return {"": launch}

    ours = Call("gated_mlp", [(h, x, gate, up)])
    return Work(4 * tokens * n * k, expect_rows(h, reference), ours, [Peer("cuBLAS", unfused)])


def layer(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.gelu(a @ b + bias, approximate="tanh") + residual


def fused_layer(side: int) -> Work:
    y, a, b, bias, residual = (
        empty(side, side),
        normal(side, side),
        normal(side, side),
        normal(side),
        normal(side, side),
    )
    a /= side**0.5

    def reference(rows: torch.Tensor) -> torch.Tensor:
        return layer(a[rows].double(), b.double(), bias.double(), residual[rows].double())

    def compiled() -> Mapping[str, Launch]:
        return {"": partial(torch.compile(layer, dynamic=False), a, b, bias, residual)}

    ours = Call("fused_layer", [(y, a, b, bias, residual)])
    return Work(2 * side**3, expect_rows(y, reference), ours, [Peer("torch.compile", compiled)])


def cases() -> Iterator[Case]:
    make = partial(block_scaled, WIDTH)
    yield Case(f"block_scaled/{WIDTH}", make, {("cuBLASLt", "Triton"): 0.7}, compiled={"Triton": "block_scaled"})
    for tokens in (16, 4096):
        yield Case(f"int4/{tokens}x{WIDTH}x{WIDTH}", partial(int4, tokens), {("int4pack", "cuBLAS"): 0.7})
    for shape in ((8, 16384, 14336, 4096), (64, 32768, 2048, 4096)):
        yield Case("grouped/{}/{}x{}x{}".format(*shape), partial(grouped, *shape), {("grouped", "cuBLAS"): 0.7})
    for tokens in (8192, 2048):
        yield Case(f"gated_mlp/{tokens}x14336x4096", partial(gated_mlp, tokens, 14336, 4096), {("cuBLAS",): 1.05})
    for side in (4096, WIDTH):
        compiled = {"torch.compile": f"layer/{side}"}
        yield Case(f"fused_layer/{side}", partial(fused_layer, side), {("torch.compile",): 1}, compiled=compiled)
