"""Work that memory bounds, against a copy. Each operand that counts is ten times the size of the cache or more."""

from collections.abc import Iterator
from functools import cache, partial

import torch

from .attention_cases import attend
from .work import DEVICE, Call, Case, Expectation, Peer, Work, empty, integers, normal, some_of

COPY_ELEMENTS = 2**29
HEADS, KEY_HEADS, HEAD_SIZE = 32, 8, 128
SAMPLED_SEQUENCES = 4


@cache
def copy_peer() -> Peer:
    source, target = normal(COPY_ELEMENTS), empty(COPY_ELEMENTS)
    some = slice(None, None, 4099)
    expectation = Expectation([target], lambda result: result[some], lambda: [source[some].double()], tolerance=0)
    return Peer("copy", lambda: {"": partial(target.copy_, source)}, 2 * source.nbytes, expectation)


def bytes_bound(call: Call, expectation: Expectation) -> Work:
    return Work(sum(each.nbytes for each in call.operands[0]), expectation, call, [copy_peer()])


def gemv(side: int, by_columns: bool) -> Work:
    y, a, x = empty(side), normal(side, side), normal(side)
    if by_columns:
        a = a.mT
    return bytes_bound(Call("gemv", [(y, a, x)]), Expectation([y], lambda y: y, lambda: [a.double() @ x.double()]))


def decode(batch: int, length: int, page: int) -> Work:
    o, q = empty(batch, HEADS, HEAD_SIZE), normal(batch, HEADS, HEAD_SIZE)
    caches = [normal(batch * length // page, page, KEY_HEADS, HEAD_SIZE) for _ in range(2)]
    table = torch.randperm(len(caches[0]), dtype=torch.int32, device=DEVICE).view(batch, -1)
    sequences = some_of(batch, SAMPLED_SEQUENCES)

    def reference() -> list[torch.Tensor]:
        k, v = (each[table[sequences]].flatten(1, 2).transpose(1, 2).double() for each in caches)
        return [attend(q[sequences].unflatten(1, (KEY_HEADS, -1)).double(), k, v, causal=False).flatten(1, 2)]

    call = Call("decode", [(o, q, *caches, table, integers([length] * batch))])
    return bytes_bound(call, Expectation([o], lambda result: result[sequences], reference))


def cases() -> Iterator[Case]:
    for shape in ((64, 4096, 16), (64, 4096, 64), (1, 131072, 64)):
        yield Case("decode/{}x{}/page_{}".format(*shape), partial(decode, *shape), {("copy",): 0.85}, unit="GB/s")
    for layout, by_columns in (("rows", False), ("columns", True)):
        yield Case(f"gemv/16384/{layout}", partial(gemv, 16384, by_columns), {("copy",): 0.85}, unit="GB/s")
