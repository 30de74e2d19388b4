"""Merges new results into FOLDER/figures.json, and draws its charts there. It needs matplotlib, and no GPU."""

import argparse
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matrix.results import OURS, Result, Verdict, load, save, summaries

# Each chart's title, and its cases. A case goes to the first chart that it matches.
CHARTS = {
    "gemm": ("bf16 GEMM, M x N x K", "gemm/bf16/"),
    "attention": ("Attention", "attention/"),
    "convolution": ("bf16 convolutions, channels last: side / channels / filter", "conv/"),
    "bandwidth": ("Decode attention and matrix-vector products", "decode/|gemv/"),
    "products": ("Other matrix products", ""),
}
COLORS = {"goal met": "#0072b2", "goal missed": "#d55e00", "no goal": "#999999"}
RATIOS = (0.0, 2.0)  # A bar stops here, and its label does not.
ROW_INCHES = 0.2
STYLE = {"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "safetile"}


@dataclass(frozen=True)
class Bar:
    label: str
    verdict: Verdict | None
    note: str


def rates(result: Result, verdict: Verdict) -> str:
    return f"{result.sides[OURS].rate:.0f} against {result.sides[verdict.peer].rate:.0f} {result.unit}"


def bars_of(results: Mapping[str, Result]) -> Iterator[Bar]:
    for name, result in results.items():
        for goal in result.goals:
            if verdict := result.verdict(goal):
                yield Bar(name, verdict, rates(result, verdict))
            else:
                yield Bar(name, None, f"no figure for {', '.join(goal.peers) if OURS in result.sides else 'safetile'}")
    for summary in summaries(results):
        yield Bar(f"geometric mean, {summary.family.rpartition('/')[2]}", summary.mean, f"{summary.count} shapes")


def color_of(verdict: Verdict) -> str:
    return COLORS["no goal" if verdict.goal is None else "goal met" if verdict.ratio >= verdict.goal else "goal missed"]


def draw(title: str, machines: Sequence[str], bars: Sequence[Bar]) -> Figure:
    """Bars start at 1, so that a loss is as long as a win of the same size."""
    figure = Figure(figsize=(9, 1.1 + ROW_INCHES * (len(bars) + len(machines))), layout="constrained")
    axes = figure.subplots()
    notes = []
    for row, bar in enumerate(bars):
        if not (verdict := bar.verdict):
            notes.append(bar.note)
            continue
        axes.barh(row, min(verdict.ratio, RATIOS[1]) - 1, left=1, height=0.65, color=color_of(verdict))
        if verdict.goal is not None:
            axes.vlines(verdict.goal, row - 0.45, row + 0.45, color="black", linewidth=1.5)
        outcome = f", {verdict.word}" if verdict.word else ""
        notes.append(f"{verdict.ratio:.3f} of {verdict.peer}{outcome} ({bar.note})")
    ratios = [bar.verdict.ratio for bar in bars if bar.verdict]
    axes.set_xlim(max(RATIOS[0], min([0.65, *ratios]) - 0.05), min(RATIOS[1], max([1.25, *ratios]) + 0.05))
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.axvline(1, color="#555555", linewidth=0.8)
    axes.set_yticks(range(len(bars)), [bar.label for bar in bars])
    axes.tick_params(left=False)
    axes.spines[["left", "top", "right"]].set_visible(False)
    right = axes.secondary_yaxis("right")
    right.set_ticks(range(len(bars)), notes)
    right.tick_params(right=False)
    right.spines["right"].set_visible(False)
    incomplete = any(bar.verdict and not bar.verdict.complete for bar in bars)
    axes.set_xlabel("safetile's speed over the peer's" + ("; * without every peer or shape" if incomplete else ""))
    figure.suptitle("\n".join([title, *machines]))
    goal = Line2D([], [], color="black", marker="|", markersize=9, markeredgewidth=1.5, linestyle="", label="goal")
    keys = [goal, *(Patch(color=color, label=label) for label, color in COLORS.items())]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def in_natural_order(results: Mapping[str, Result]) -> dict[str, Result]:
    return {
        name: results[name]
        for name in sorted(results, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(9), name))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="*", help="JSON from compare_matrix.py or compare_openblas.py")
    parser.add_argument("--folder", type=Path, default=Path(__file__).resolve().parents[2] / "docs/charts")
    options = parser.parse_args()
    merged = options.folder / "figures.json"
    results: dict[str, Result] = {}
    for path in [merged, *options.results] if merged.exists() else options.results:
        try:
            results |= load(path)
        except (OSError, ValueError) as error:
            parser.error(f"cannot read {path}: {error}")
    if not results:
        parser.error(f"there are no results, in {merged} or in the files given")
    results = in_natural_order(results)
    save(results, merged)

    matplotlib.rcParams.update(STYLE)
    for chart, (title, pattern) in CHARTS.items():
        if shown := {name: results.pop(name) for name in list(results) if re.match(pattern, name)}:
            machines = sorted({result.machine for result in shown.values()} - {""})
            path = options.folder / f"{chart}.svg"
            draw(title, machines, list(bars_of(shown))).savefig(path, metadata={"Date": None, "Creator": None})
            print(path)


if __name__ == "__main__":
    main()
