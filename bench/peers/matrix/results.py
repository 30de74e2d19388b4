"""The figures of each case, and the file that holds them. This needs no PyTorch."""

import json
import re
import statistics
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

VERSION = 1
OURS = "ours"
UNITS = {"TFLOP/s": 1e12, "TOP/s": 1e12, "GFLOP/s": 1e9, "GB/s": 1e9}


@dataclass
class Timing:
    microseconds: float
    rate: float
    error: float
    form: str = ""


@dataclass
class Goal:
    peers: list[str]
    ratio: float | None  # Our rate over the best of theirs. None is for information.


@dataclass(frozen=True)
class Verdict:
    peer: str
    ratio: float
    goal: float | None
    complete: bool  # Every peer ran: a goal is not met by beating only some of them.

    @property
    def word(self) -> str:
        word = "" if self.goal is None else "met" if self.ratio >= self.goal else "missed"
        return word + ("" if self.complete else "*")


@dataclass
class Result:
    unit: str
    goals: list[Goal]
    machine: str = ""
    sides: dict[str, Timing] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    workspace: int | None = None

    def verdict(self, goal: Goal, side: str = OURS) -> Verdict | None:
        peers = [peer for peer in goal.peers if peer in self.sides]
        if side not in self.sides or not peers:
            return None
        best = max(peers, key=lambda peer: self.sides[peer].rate)
        return Verdict(best, self.sides[side].rate / self.sides[best].rate, goal.ratio, peers == goal.peers)


@dataclass(frozen=True)
class Family:
    """Cases with one goal, for the geometric mean of their ratios."""

    name: str
    pattern: str
    size: int
    goal: float


FAMILIES = (
    *(Family(f"gemm/bf16/{layout}", f"gemm/bf16/.*/{layout}", 12, 0.97) for layout in ("nk", "kn")),
    Family("conv/resnet50", "conv/resnet50/.*", 23, 0.7),
)


@dataclass(frozen=True)
class Summary:
    """The cases of one family, of which `count` were timed."""

    family: str
    count: int
    mean: Verdict
    least: float


def summaries(results: Mapping[str, Result]) -> Iterator[Summary]:
    for family in FAMILIES:
        matching = (result for name, result in results.items() if re.fullmatch(family.pattern, name))
        verdicts = [verdict for result in matching if (verdict := result.verdict(result.goals[0]))]
        ratios = [verdict.ratio for verdict in verdicts]
        if len(ratios) > 1:
            mean = Verdict(verdicts[0].peer, statistics.geometric_mean(ratios), family.goal, len(ratios) == family.size)
            yield Summary(family.name, len(ratios), mean, min(ratios))


def is_ours(side: str) -> bool:
    return side == OURS or is_variant(side)


def is_variant(side: str) -> bool:
    return "=" in side


def save(results: Mapping[str, Result], path: Path) -> None:
    """One case a line, so that a partial run makes a small diff."""

    def rounded(fields: Iterable[tuple[str, object]]) -> dict[str, object]:
        return {name: float(f"{value:.5g}") if isinstance(value, float) else value for name, value in fields}

    lines = [f"{json.dumps(name)}: {json.dumps(asdict(each, dict_factory=rounded))}" for name, each in results.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'{{"version": {VERSION}, "cases": {{\n' + ",\n".join(lines) + "\n}}\n")


def load(path: Path) -> dict[str, Result]:
    content = json.loads(path.read_text())
    if content.get("version") != VERSION:
        raise ValueError(f"it has version {content.get('version')}, and only version {VERSION} can be read")
    results = {}
    for name, fields in content["cases"].items():
        fields["goals"] = [Goal(**goal) for goal in fields["goals"]]
        fields["sides"] = {side: Timing(**timing) for side, timing in fields["sides"].items()}
        results[name] = Result(**fields)
    return results
