"""The figures of each case, and whether they meet its goals."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cases import Case

OURS = ("ours", "unchecked")
PEERS = ("eager", "compile", "triton")
CHECKS_GOAL = 0.98


@dataclass
class Row:
    case: Case
    times: dict[str, float] = field(default_factory=dict)  # Microseconds, by side.
    choices: dict[str, str] = field(default_factory=dict)  # The fastest form of a side that has several.
    failures: dict[str, str] = field(default_factory=dict)
    workspace: int | None = None

    def time(self, side: str) -> str:
        return f"{self.times[side]:.1f}" if side in self.times else "failed" if side in self.failures else "-"

    def verdict(self, rivals: Sequence[str], goal: float) -> str:
        times = [self.times[side] for side in rivals if side in self.times]
        if "ours" not in self.times or not times:
            return "-"
        ratio = min(times) / self.times["ours"]
        return f"{ratio:.3f} {'met' if ratio >= goal else 'missed':6}"

    def __str__(self) -> str:
        peers = PEERS if self.case.has_compiled_peers else PEERS[:1]
        # A goal is not met by beating only some of its peers.
        partial = "" if all(peer in self.times for peer in peers) else "*"
        return line(
            self.case.name,
            [self.time(side) for side in (*OURS, *PEERS)],
            f"{self.case.goal:.2f}",
            self.verdict(peers, self.case.goal).rstrip() + partial,
            self.verdict(["unchecked"], CHECKS_GOAL),
            "-" if self.workspace is None else str(self.workspace),
            ", ".join(self.choices.values()),
        )


def line(name: str, times: Sequence[str], goal: str, best: str, checks: str, workspace: str, choices: str) -> str:
    columns = "".join(f"{time:>10}" for time in times)
    return f"{name:26}{columns}  {goal:5} {best:14}{checks:13}{workspace:>9}  {choices}".rstrip()


def print_table(rows: Sequence[Row]) -> None:
    print(line("kernel (microseconds)", (*OURS, *PEERS), "goal", "of best peer", "of unchecked", "workspace", "choice"))
    for row in rows:
        print(row)
    if any("*" in str(row) for row in rows):
        print("* without every peer")
    for row in rows:
        for side, reason in row.failures.items():
            print(f"{row.case.name}: {side} failed: {reason[:160]}")
