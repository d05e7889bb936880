#!/usr/bin/env python3
"""Measures `lockstep check`: its time beside `run` and Oclgrind, its memory, and how both grow with the job.

Every time is the processor time of a warm run on one thread. Prints Markdown, and exits 1 if a limit is missed.
"""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from sides import SOURCE, BenchError, Environment, Json, Kernel, progress, read_kernels, results_agree, run, run_json

MOST_TIMES_RUN, LEAST_TIMES_OCLGRIND, MOST_GROWTH = 25, 50, 1.25
MEMORY_FACTOR, MEMORY_ALLOWANCE = 6, 200e6
EVENT_BUILTIN = re.findall(r"^BUILTIN\((\w+)", (SOURCE.parent / "src/ir/builtins.def").read_text(), re.M).index("event")
OCLGRIND_SHRINK = 1000
OCLGRIND = ["oclgrind", "--data-races", "--num-threads", "1"]
OCLGRIND_SETTINGS = {"KERNEL_DEFINES": "-cl-std=CL1.2 -DINDEX_TYPE=int"}


@dataclass
class Row:
    kernel: Kernel
    plain: Json
    checked: Json
    tenth: Json
    times_oclgrind: float | None
    events_in_run: int

    @property
    def times_run(self) -> float:
        return float(self.checked["processor"] / self.plain["processor"])

    @property
    def growth(self) -> float:
        """The time for a unit of work at full size, over that at a tenth. Sizes are rounded, so work is counted."""
        work = "flops" if self.checked["flops"] else "device_bytes"
        return float(self.checked["processor"] / self.checked[work] / (self.tenth["processor"] / self.tenth[work]))

    @property
    def share_of_memory(self) -> float:
        """The whole process counts, with the host's copy of the data."""
        return float(self.checked["peak_bytes"] / (MEMORY_FACTOR * self.checked["device_bytes"] + MEMORY_ALLOWANCE))


class Runner:
    def __init__(self, build: Path) -> None:
        self.lockstep, self.folder = build / "bin/lockstep", build / "bench"
        self.settings: Environment = {"LOCKSTEP_THREADS": "1", "LOCKSTEP_CACHE": str(self.folder / "cache")}

    def workload(self, program: str, name: str, shrink: int, runs: int) -> list[str | Path]:
        return [self.folder / program, "--json", "--seconds", "0", "--runs", str(runs), "--shrink", str(shrink), name]

    def ours(self, verb: str, name: str, shrink: int, runs: int) -> Json:
        options = {"check": ["--fail-on", "none"], "run": ["--on", "cpu"]}.get(verb, [])
        command = [self.lockstep, verb, *options, *self.workload("bench-kernels", name, shrink, runs)]
        return run_json(command, self.settings)

    def times_oclgrind(self, name: str) -> float | None:
        """None for a kernel that shuffles, since Oclgrind has no sub-groups."""
        if "WARP_KERNEL" in (SOURCE / "kernels" / f"{name}.cu").read_text():
            return None
        command = [*OCLGRIND, *self.workload("bench-kernels-oclgrind", name, OCLGRIND_SHRINK, 1)]
        theirs = run_json(command, OCLGRIND_SETTINGS)
        ours = self.ours("check", name, OCLGRIND_SHRINK, 5)
        if not results_agree(ours, theirs):
            raise BenchError(f"{name} gives a different result under Oclgrind")
        return float(theirs["processor"] / ours["processor"])

    def events_in_run(self, name: str) -> int:
        """How many calls of the checker there are in what `run` compiles."""
        environment = os.environ | self.settings | {"LOCKSTEP_DUMP": "linearise"}
        command = self.workload("bench-kernels", name, OCLGRIND_SHRINK, 1)
        code = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr
        if "; after linearise" not in code:
            raise BenchError(f"no code was printed for {name}")
        return len(re.findall(rf"= builtin .* #{EVENT_BUILTIN}\b", code))

    def measure(self, kernel: Kernel, with_oclgrind: bool) -> Row:
        name = kernel.name
        progress(name)
        return Row(
            kernel,
            self.ours("run", name, 1, 3),
            self.ours("check", name, 1, 1),
            self.ours("check", name, 10, 2),
            self.times_oclgrind(name) if with_oclgrind else None,
            self.events_in_run(name),
        )


def print_rows(rows: list[Row]) -> None:
    print("| Kernel | `run`, ms | `check`, ms | Times `run` | Growth | Device MB | Peak MB | Oclgrind takes |")
    print("|---|---|---|---|---|---|---|---|")
    for row in rows:
        print(
            f"| `{row.kernel.name}` | {1e3 * row.plain['processor']:.1f} | {1e3 * row.checked['processor']:.0f} "
            f"| {row.times_run:.1f} | {row.growth:.2f} | {row.checked['device_bytes'] / 1e6:.0f} "
            f"| {row.checked['peak_bytes'] / 1e6:.0f} | {f'{row.times_oclgrind:.0f}x' if row.times_oclgrind else ''} |"
        )


def print_summary(rows: list[Row]) -> bool:
    """Returns whether every limit is met."""
    ratios = [row.times_oclgrind for row in rows if row.times_oclgrind]
    kept_back = [row.times_run for row in rows if row.kernel.kept_back]
    figures = [
        ("Times `run`, by geometric mean", geometric_mean(row.times_run for row in rows), 0, MOST_TIMES_RUN),
        ("Growth of the cost of a unit of work", geometric_mean(row.growth for row in rows), 0, MOST_GROWTH),
        ("Largest share of 6 times the device's bytes and 200 MB", max(row.share_of_memory for row in rows), 0, 1),
        ("Calls of the checker in the code of `run`", sum(row.events_in_run for row in rows), 0, 0),
    ]
    if kept_back:
        figures.insert(1, ("The same for those kept back from tuning", geometric_mean(kept_back), 0, MOST_TIMES_RUN))
    if ratios:
        figures.append(("Times faster than Oclgrind", geometric_mean(ratios), LEAST_TIMES_OCLGRIND, sys.maxsize))
    print("\n| Figure | Measured | Limit |\n|---|---|---|")
    for title, value, least, most in figures:
        print(f"| {title} | {value:.4g} | {f'at least {least}' if least else f'at most {most}'} |")
    return all(least <= value <= most for _, value, least, most in figures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="KERNEL", help="measure only these kernels")
    parser.add_argument("--no-oclgrind", action="store_true", help="leave out the comparison with Oclgrind")
    parser.add_argument("--build", type=Path, default=SOURCE.parent / "build", help="a configured build folder")
    arguments = parser.parse_args()
    kernels = [kernel for kernel in read_kernels() if kernel.name in arguments.names or not arguments.names]
    if not kernels:
        parser.error("no kernel has such a name: see bench/kernels.def")
    if not arguments.no_oclgrind and not Path("/usr/lib/oclgrind").is_dir():
        parser.error("install the packages oclgrind and opencl-c-headers, or pass --no-oclgrind")
    runner = Runner(arguments.build.resolve())
    try:
        targets = ["product", "bench-kernels", *([] if arguments.no_oclgrind else ["bench-kernels-oclgrind"])]
        run(["cmake", "--build", arguments.build, "--target", *targets])
        rows = [runner.measure(kernel, not arguments.no_oclgrind) for kernel in kernels]
        launch = runner.ours("run", "empty", 1, 20000)["median"]
    except BenchError as error:
        progress(f"bench: {error}")
        return 2
    print_rows(rows)
    met = print_summary(rows)
    print(f"\nAn empty launch and its wait take {1e6 * launch:.2f} microseconds under `run`.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
