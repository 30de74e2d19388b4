"""What a case consists of, and the data that cases share."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch

DEVICE = "cuda"
SAMPLED_ROWS = 256
# Operands that are read at the speed of memory rotate among copies of this many bytes in all, so that no cache helps.
ROTATION_BYTES = 2**29

Launch = Callable[[], Any]  # Unless it returns a tensor or a tuple of them, it writes the expected outputs.
Tensors = Sequence[torch.Tensor]


@dataclass(frozen=True)
class Call:
    """One of the operations in operations/*.cpp. Its launches rotate among `operands`."""

    operation: str
    operands: Sequence[Tensors]
    settings: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Expectation:
    """What a side must write to `outputs`. Only the part that `sample` picks is computed in float64."""

    outputs: Tensors
    sample: Callable[[torch.Tensor], torch.Tensor]
    reference: Callable[[], Tensors]
    tolerance: float = 1e-2  # Of the norm of the error over that of the reference. Rounding to bf16 alone gives 2e-3.


@dataclass(frozen=True)
class Peer:
    name: str
    forms: Callable[[], Mapping[str, Launch]]  # The fastest runs.
    # These two are for a peer that does other work than ours.
    amount: float | None = None
    expectation: Expectation | None = None


@dataclass(frozen=True)
class Work:
    amount: float  # Operations or bytes.
    expectation: Expectation
    ours: Call
    peers: Sequence[Peer]
    prelude: Call | None = None  # It runs once on each of its operands, and makes operands for `ours`.


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[[], Work]
    goals: Mapping[tuple[str, ...], float | None]  # Our rate over that of the best of these peers.
    unit: str = "TFLOP/s"
    # The peers that take long to compile, each with a key that is equal where cases share its code.
    compiled: Mapping[str, str] = field(default_factory=dict)


def peer(name: str, launch: Launch) -> Peer:
    return Peer(name, lambda: {"": launch})


def normal(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype, device=DEVICE)


def empty(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.empty(shape, dtype=dtype, device=DEVICE)


def integers(values: Sequence[int]) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def uneven_offsets(total: int, parts: int) -> list[int]:
    """From 0 to `total`. The parts have odd lengths, up to eight times one another, and are the same in every run."""
    shares = (1 + 7 * torch.rand(parts, generator=torch.Generator().manual_seed(parts))).cumsum(0)
    return [0, *(round(total * share) for share in (shares / shares[-1]).tolist())]


def some_of(extent: int, count: int) -> torch.Tensor:
    """Up to `count` random indices, among them the first and the last."""
    return torch.cat([torch.tensor([0, extent - 1]), torch.randperm(extent)[: count - 2]]).unique().to(DEVICE)


def expect_rows(
    output: torch.Tensor, of: Callable[[torch.Tensor], torch.Tensor], tolerance: float = 1e-2
) -> Expectation:
    """`of` gives the rows with the given indices in float64."""
    rows = some_of(output.shape[-2], SAMPLED_ROWS)
    return Expectation([output], lambda result: result[..., rows, :], lambda: [of(rows)], tolerance)


def copies(*operands: torch.Tensor) -> list[Tensors]:
    """The operands, and enough copies of them that each has left the cache before its next turn."""
    count = -(-ROTATION_BYTES // sum(each.nbytes for each in operands))
    return [operands, *([each.clone() for each in operands] for _ in range(min(count, 16) - 1))]


def rotating(function: Callable[..., Any], operands: Sequence[Sequence[Any]]) -> Launch:
    launches = itertools.cycle([partial(function, *each) for each in operands])
    return lambda: next(launches)()
