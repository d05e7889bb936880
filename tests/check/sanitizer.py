"""Runs every case under NVIDIA's compute-sanitizer, on a machine with a GPU and a toolkit, and prints a table.

Arguments narrow the run to some cases. If PROGRAMS is set, it names a folder where they are already built.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import read_cases

TOOLS = {"memcheck": ["--leak-check", "full"], "racecheck": [], "initcheck": [], "synccheck": []}
# A planted bug is given to the tools that look for its kind, and a correct program to all.
TOOLS_FOR = {
    "": list(TOOLS),
    "race": ["racecheck"],
    "uninitialized": ["initcheck"],
    "barrier-divergence": ["synccheck"],
    "invalid-mask": ["synccheck"],
    "deadlock": ["synccheck"],
}
FLAGS = {"calls": ["-rdc=true", "-lcuda", "-lcublas"]}
MAY_HANG = ("barrier-divergence", "invalid-mask", "deadlock")
SECONDS = 10


def verdict(program, case, tool):
    """The first line that the tool reports."""
    if tool not in TOOLS_FOR.get(case.kind, ["memcheck"]):
        return "not run"
    # The program has the limit, so that a kernel that never ends cannot outlive the tool.
    command = ["compute-sanitizer", "--tool", tool, *TOOLS[tool], "timeout", "-s", "KILL", str(SECONDS)]
    start = time.monotonic()
    result = subprocess.run([*command, program, case.name], capture_output=True, text=True)
    lines = [line.strip("= ") for line in result.stdout.splitlines() if line.startswith("=====")]
    reports = [line for line in lines[1:] if line and "SUMMARY" not in line and "Target application" not in line]
    if time.monotonic() - start >= SECONDS and (not reports or "terminate" in reports[0]):
        return "timed out"
    return reports[0][:60] if reports else "silent"


def main():
    # A kernel that never ends slows all that share the GPU with it, so those come last.
    cases = sorted(read_cases().values(), key=lambda case: (case.kind in MAY_HANG, not case.kind))
    cases = [case for case in cases if case.name in sys.argv or len(sys.argv) == 1]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(14) as pool:
        programs = {case.source: Path(os.environ.get("PROGRAMS", folder)) / case.source.stem for case in cases}
        builds = [
            ["nvcc", "-arch=sm_90", "-lineinfo", source, "-o", path, *FLAGS.get(source.stem, [])]
            for source, path in programs.items()
            if not path.exists()
        ]
        list(pool.map(subprocess.check_call, builds))
        rows = [(case, [pool.submit(verdict, programs[case.source], case, tool) for tool in TOOLS]) for case in cases]
        print("case", "planted", *TOOLS, sep="\t")
        for case, verdicts in rows:
            print(case.name, case.kind or "-", *(each.result() for each in verdicts), sep="\t", flush=True)


if __name__ == "__main__":
    main()
