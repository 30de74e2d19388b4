"""The work that is compared: its shapes, its data, and what PyTorch calls it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch.nn import functional

EPSILON = 1e-5

Function = Callable[..., torch.Tensor]


@dataclass(frozen=True)
class Operand:
    dtype: torch.dtype
    shape: tuple[int, ...]
    limit: int = 0  # Integers are uniform below this.
    mean: float = 0  # Floats are normal, with deviation 1.

    def randomize(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.normal_(self.mean) if self.dtype.is_floating_point else tensor.random_(self.limit)


@dataclass(frozen=True)
class Case:
    kernel: str
    size: str
    output: Operand
    inputs: tuple[Operand, ...]
    eager: Function  # Given float64, it is also the reference.
    exact: bool = False
    has_compiled_peers: bool = True

    @property
    def name(self) -> str:
        return f"{self.kernel}/{self.size}"

    @property
    def goal(self) -> float:
        """Our speed over that of the best peer."""
        return 0.97 if self.has_compiled_peers else 1.0


def softmax(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(x, -1)


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, weight.shape, weight, EPSILON)


def layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, weight.shape, weight, bias, EPSILON)


def transpose(x: torch.Tensor) -> torch.Tensor:
    return x.t().contiguous()


def total(x: torch.Tensor) -> torch.Tensor:
    return x.sum(0, keepdim=True)


def embedding(table: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
    return functional.embedding(ids, table)


def cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(logits, labels, reduction="none")


def bincount(bins: int) -> Function:
    return lambda values: torch.bincount(values, minlength=bins)


def histc(bins: int) -> Function:
    return lambda values: torch.histc(values, bins, min=0, max=bins)


def bf16(*shape: int) -> Operand:
    return Operand(torch.bfloat16, shape)


def all_cases() -> Iterator[Case]:
    by_vectors_taken: list[Function] = [softmax, rms_norm, layer_norm]
    for vectors, function in enumerate(by_vectors_taken):
        for rows, columns in ((16384, 8192), (65536, 768), (2048, 50257)):
            x = bf16(rows, columns)
            yield Case(function.__name__, f"{rows}x{columns}", x, (x, *[bf16(columns)] * vectors), function)

    yield Case("transpose", "8192x8192", bf16(8192, 8192), (bf16(8192, 8192),), transpose, exact=True)
    # The mean keeps the sum far from 0, where a relative error says nothing.
    terms = Operand(torch.float32, (2**28,), mean=2**-10)
    yield Case("sum", "2^28", Operand(torch.float32, (1,)), (terms,), total)

    for width in (4096, 768):
        inputs = (bf16(50257, width), Operand(torch.int64, (65536,), limit=50257))
        output = bf16(65536, width)
        yield Case("embedding", f"65536x{width}", output, inputs, embedding, exact=True, has_compiled_peers=False)
    for rows, classes in ((8192, 50257), (16384, 32768)):
        inputs = (bf16(rows, classes), Operand(torch.int64, (rows,), limit=classes))
        losses = Operand(torch.float32, (rows,))
        yield Case("cross_entropy", f"{rows}x{classes}", losses, inputs, cross_entropy, has_compiled_peers=False)
    for bins in (256, 4096):
        values = Operand(torch.int32, (2**26,), limit=bins)
        counts = Operand(torch.int32, (bins,))
        yield Case("histogram", f"{bins}", counts, (values,), bincount(bins), exact=True, has_compiled_peers=False)


CASES = {case.name: case for case in all_cases()}
