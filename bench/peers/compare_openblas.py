"""Runs safetile_bench's CPU products against each OpenBLAS kernel that this CPU has, and keeps the fastest peer.

OpenBLAS falls back to an old kernel on a CPU that is newer than itself, which would flatter us.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from matrix import report
from matrix.results import OURS, Goal, Result, Timing, save

# The values of OPENBLAS_CORETYPE, and the flags that each needs. The empty one is OpenBLAS's own choice.
CORES = {
    "": set(),
    "Haswell": {"avx2", "fma"},
    "SkylakeX": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
}
NAMES = ("cpu/gemm/f32/1024/kn", "cpu/gemm/f32/1024/nk")
OPERATIONS = 2 * 1024**3


def cpu_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def run(benchmark: Path, name: str, core: str) -> Result:
    environment = {key: value for key, value in os.environ.items() if key != "OPENBLAS_CORETYPE"}
    if core:
        environment["OPENBLAS_CORETYPE"] = core
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        command = [str(benchmark.resolve()), f"--benchmark_filter=^{name}/", f"--benchmark_out={output.name}"]
        finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        written = Path(output.name).read_text()
    if finished.returncode or not written:
        sys.exit(f"{benchmark} could not run {name}:\n{finished.stdout}{finished.stderr}")
    (figures,) = json.loads(written)["benchmarks"]

    def timing(teraflops: float, form: str = "") -> Timing:
        return Timing(OPERATIONS / teraflops / 1e6, teraflops * 1000, figures["error"], form)

    sides = {OURS: timing(figures["ours"]), "OpenBLAS": timing(figures["peer"], figures["label"].split()[-1])}
    print(f"{name}: OpenBLAS's {sides['OpenBLAS'].form} kernel: {sides['OpenBLAS'].rate:.0f} GFLOP/s", flush=True)
    machine = f"{len(os.sched_getaffinity(0))} cores of {cpu_field('model name')}"
    return Result("GFLOP/s", [Goal(["OpenBLAS"], figures.get("goal"))], machine, sides)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", type=Path, help="the program safetile_bench")
    parser.add_argument("filter", nargs="?", default=".", help=f"a regular expression for names such as {NAMES[0]}")
    parser.add_argument("--json", type=Path, help="where to write the results, for draw_charts.py")
    options = parser.parse_args()
    cores = [core for core, needs in CORES.items() if needs <= set(cpu_field("flags").split())]
    results = {
        name: max((run(options.benchmark, name, core) for core in cores), key=lambda each: each.sides["OpenBLAS"].rate)
        for name in NAMES
        if re.search(options.filter, name)
    }
    if options.json:
        save(results, options.json)
    print("", *report.table(results), sep="\n")


if __name__ == "__main__":
    main()
