"""Results as text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from .results import OURS, Result, Verdict, is_variant, summaries

HEADER = f"{'case':38}{'us':>8}{'rate':>6} {'unit':8}{'scratch':>7}  peer, its rate, ratio, goal"


def describe(verdict: Verdict) -> str:
    goal = "" if verdict.goal is None else f" {verdict.goal:.2f} "
    return f"{verdict.ratio:.3f}{goal}{verdict.word}"


def size(count: int | None) -> str:
    if count is None:
        return ""
    return f"{count / 2**20:.1f}M" if count >= 2**20 else f"{count / 2**10:.0f}K" if count else "0"


def line(label: str, result: Result, side: str) -> str:
    against = []
    for goal in result.goals:
        if verdict := result.verdict(goal, side):
            against.append(f"{verdict.peer:8} {result.sides[verdict.peer].rate:4.0f} {describe(verdict)}")
        elif side == OURS:
            against += [f"{peer:8} {result.sides[peer].rate:4.0f}" for peer in goal.peers if peer in result.sides]
    timing = result.sides.get(side)
    ours = f"{timing.microseconds:8.1f}{timing.rate:6.0f}" if timing else f"{'failed':>14}"
    scratch = size(result.workspace) if side == OURS else ""
    return f"{label:38}{ours} {result.unit:8}{scratch:>7}  {' | '.join(against)}".rstrip()


def lines(name: str, result: Result) -> Iterator[str]:
    yield line(name, result, OURS)
    for side in filter(is_variant, {**result.sides, **result.failures}):
        yield line(f"  {side}", result, side)


def table(results: Mapping[str, Result]) -> Iterator[str]:
    yield HEADER
    rows = [row for name, result in results.items() for row in lines(name, result)]
    for each in summaries(results):
        rows.append(f"{each.family}: of {each.count}, least {each.least:.3f}, geometric mean {describe(each.mean)}")
    yield from rows
    if any("*" in row for row in rows):
        yield "* without every peer or shape"
    by_reason = defaultdict(list)
    for name, result in results.items():
        for side, reason in result.failures.items():
            by_reason[side, reason[:200]].append(name)
    for (side, reason), (first, *others) in by_reason.items():
        yield f"{first}{f' and {len(others)} more' if others else ''}: {side}: {reason}"
