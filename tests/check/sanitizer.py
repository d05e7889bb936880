"""Runs every case under NVIDIA's compute-sanitizer, on a machine with a GPU and a toolkit, and prints a table."""

import subprocess
import tempfile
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
SECONDS = 12


def verdict(program, case, tool):
    """The first line that the tool reports."""
    if tool not in TOOLS_FOR.get(case.kind, ["memcheck"]):
        return "not run"
    command = ["timeout", "-s", "KILL", str(SECONDS), "compute-sanitizer", "--tool", tool, *TOOLS[tool]]
    result = subprocess.run([*command, program, case.name], capture_output=True, text=True)
    lines = [line.strip("= ") for line in result.stdout.splitlines() if line.startswith("=====")]
    reports = [line for line in lines[1:] if line and "SUMMARY" not in line]
    if reports:
        return reports[0][:60]
    return "silent" if any("SUMMARY" in line for line in lines) else "timed out"


def main():
    # A kernel that never ends slows all that share the GPU with it, so those come last.
    cases = sorted(read_cases().values(), key=lambda case: (case.kind in MAY_HANG, not case.kind))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(14) as pool:
        programs = {case.source: Path(folder) / case.source.stem for case in cases}
        builds = [
            ["nvcc", "-arch=sm_90", "-lineinfo", source, "-o", path, *FLAGS.get(source.stem, [])]
            for source, path in programs.items()
        ]
        list(pool.map(subprocess.check_call, builds))
        rows = [(case, [pool.submit(verdict, programs[case.source], case, tool) for tool in TOOLS]) for case in cases]
        print("case", "planted", *TOOLS, sep="\t")
        for case, verdicts in rows:
            print(case.name, case.kind or "-", *(each.result() for each in verdicts), sep="\t", flush=True)


if __name__ == "__main__":
    main()
