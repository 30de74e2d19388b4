"""Plain matrix products of each type, against cuBLAS."""

from collections.abc import Callable, Iterator
from functools import partial

import torch

from .work import DEVICE, Call, Case, Work, copies, empty, expect_rows, normal, peer, rotating

SHAPES = (
    *((side, side, side) for side in (1024, 2048, 4096, 8192, 16384)),
    (4096, 14336, 4096),
    (4096, 4096, 14336),
    (4000, 4008, 4104),
    (8192, 50304, 768),
    *((tokens, 8192, 8192) for tokens in (1, 16, 128)),
)
NARROW = 256  # With no more rows than this, memory bounds a product.

Source = Callable[..., torch.Tensor]


def operands(source: Source, m: int, n: int, k: int, layout: str) -> tuple[torch.Tensor, torch.Tensor]:
    """A as m x k and B as k x n. `layout` says how they are stored: B as nk or kn, and with km_ before it, A too."""
    a = source(k, m).mT if layout.startswith("km_") else source(m, k)
    return a, source(n, k).mT if layout.endswith("nk") else source(k, n)


def product(call: Call, name: str, theirs: Callable[..., object], tolerance: float = 1e-2) -> Work:
    c, a, b = call.operands[0]
    expectation = expect_rows(c, lambda rows: a.double()[..., rows, :] @ b.double(), tolerance)
    return Work(2 * c.numel() * a.shape[-1], expectation, call, [peer(name, rotating(theirs, call.operands))])


def matmul(c: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> None:
    torch.matmul(a, b, out=c)


def bf16(m: int, n: int, k: int, layout: str) -> Work:
    c, inputs = empty(m, n), operands(normal, m, n, k, layout)
    rotation = copies(*inputs) if m <= NARROW else [inputs]
    return product(Call("gemm/bf16", [(c, *each) for each in rotation]), "cuBLAS", matmul)


def batched(batch: int, side: int) -> Work:
    c, a, b = empty(batch, side, side), normal(batch, side, side), normal(batch, side, side).mT
    return product(Call("gemm/batched", [(c, a, b)]), "cuBLAS", matmul)


def normal_fp8(*shape: int) -> torch.Tensor:
    return normal(*shape).to(torch.float8_e4m3fn)


def fp8(side: int, fast: bool) -> Work:
    one = torch.ones((), device=DEVICE)

    def scaled(c: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> None:
        torch._scaled_mm(a, b, one, one, out_dtype=c.dtype, use_fast_accum=fast, out=c)

    tensors = (empty(side, side), *operands(normal_fp8, side, side, side, "nk"))
    return product(Call("gemm/fp8", [tensors], {"fast_accumulation": fast}), "cuBLASLt", scaled)


def int8(side: int, layout: str) -> Work:
    def uniform(*shape: int) -> torch.Tensor:
        return torch.randint(-128, 128, shape, dtype=torch.int8, device=DEVICE)

    def int_mm(c: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> None:
        torch._int_mm(a, b, out=c)

    tensors = (empty(side, side, dtype=torch.int32), *operands(uniform, side, side, side, layout))
    return product(Call("gemm/int8", [tensors]), "cuBLASLt", int_mm, tolerance=0)


def tf32(side: int, layout: str) -> Work:
    def normal_tf32(*shape: int) -> torch.Tensor:
        return (normal(*shape, dtype=torch.float32).view(torch.int32) & -(2**13)).view(torch.float32)

    torch.backends.cuda.matmul.allow_tf32 = True  # No other case multiplies f32.
    tensors = (empty(side, side, dtype=torch.float32), *operands(normal_tf32, side, side, side, layout))
    return product(Call("gemm/tf32", [tensors]), "cuBLAS", matmul, tolerance=1e-3)


def cases() -> Iterator[Case]:
    for layout in ("nk", "kn"):
        for m, n, k in SHAPES:
            yield Case(f"gemm/bf16/{m}x{n}x{k}/{layout}", partial(bf16, m, n, k, layout), {("cuBLAS",): 0.85})
    for layout in ("km_nk", "km_kn"):
        yield Case(f"gemm/transposed/4096/{layout}", partial(bf16, 4096, 4096, 4096, layout), {("cuBLAS",): None})
    yield Case("gemm/batched/64x1024", partial(batched, 64, 1024), {("cuBLAS",): None})
    yield Case("gemm/split_k/256x256x65536", partial(bf16, 256, 256, 65536, "nk"), {("cuBLAS",): None})
    for name, fast in (("accurate", False), ("fast", True)):
        yield Case(f"gemm/fp8/8192/{name}", partial(fp8, 8192, fast), {("cuBLASLt",): 0.92})
    for layout, goal in (("nk", 0.7), ("kn", None)):
        yield Case(f"gemm/int8/8192/{layout}", partial(int8, 8192, layout), {("cuBLASLt",): goal}, unit="TOP/s")
        yield Case(f"gemm/tf32/8192/{layout}", partial(tf32, 8192, layout), {("cuBLAS",): goal})
