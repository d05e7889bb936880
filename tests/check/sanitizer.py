"""Runs all cases but the deadlocks under NVIDIA's compute-sanitizer, on a machine with a GPU, and prints a table.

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
}
FLAGS = {"calls": ["-rdc=true", "-lcuda", "-lcublas"]}
MAY_HANG = ("barrier-divergence", "invalid-mask")
SECONDS, WORKERS, TOGETHER = 20, 8, 8


def run_tool(program, names, tool):
    """Returns its reports, and whether the program reached the time limit."""
    # The program has the limit, so that a kernel that never ends cannot outlive the tool.
    limit = ["timeout", "-s", "KILL", str(SECONDS)]
    command = ["compute-sanitizer", "--tool", tool, "--print-limit", "0", *TOOLS[tool], *limit, program, *names]
    start = time.monotonic()
    output = subprocess.run(command, capture_output=True, text=True).stdout
    lines = [line.strip("= ") for line in output.splitlines() if line.startswith("=====")]
    text = "\n".join(line for line in lines[1:] if "SUMMARY" not in line and "Target application" not in line)
    return [part.strip() for part in text.split("\n\n") if part.strip()], time.monotonic() - start >= SECONDS


def verdict(program, case, tool):
    """The first line that the tool reports."""
    if tool not in TOOLS_FOR.get(case.kind, ["memcheck"]):
        return "not run"
    reports, timed_out = run_tool(program, [case.name], tool)
    if timed_out and (not reports or "terminate" in reports[0]):
        return "timed out"
    if reports and "is not supported" in reports[0]:
        return "unsupported"
    return reports[0].splitlines()[0][:60] if reports else "silent"


def verdicts(program, cases, tool):
    """A process is slow to start under the tool, so correct programs share one. Any that it blames runs alone too."""
    suspects = cases
    if len(cases) > 1:
        reports, timed_out = run_tool(program, [case.name for case in cases], tool)
        blamed = [[case for case in cases if f"{case.name}::" in report] for report in reports]
        suspects = cases if timed_out or not all(blamed) else [case for some in blamed for case in some]
    return [verdict(program, case, tool) if case in suspects else "silent" for case in cases]


def group(cases):
    groups = []
    for case in cases:
        last = groups[-1] if groups else []
        if last and len(last) < TOGETHER and last[0].source == case.source and not last[0].kind and not case.kind:
            last.append(case)
        else:
            groups.append([case])
    return groups


def main():
    # A kernel that never ends slows all that share the GPU with it, so those come last.
    cases = sorted(read_cases().values(), key=lambda case: (case.kind in MAY_HANG, not case.kind))
    cases = [case for case in cases if case.name in sys.argv or (len(sys.argv) == 1 and case.kind != "deadlock")]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(WORKERS) as pool:
        programs = {case.source: Path(os.environ.get("PROGRAMS", folder)) / case.source.stem for case in cases}
        builds = [
            ["nvcc", "-arch=sm_90", "-lineinfo", source, "-o", path, *FLAGS.get(source.stem, [])]
            for source, path in programs.items()
            if not path.exists()
        ]
        list(pool.map(subprocess.check_call, builds))
        jobs = [
            (some, [pool.submit(verdicts, programs[some[0].source], some, tool) for tool in TOOLS])
            for some in group(cases)
        ]
        print("case", "planted", *TOOLS, sep="\t")
        for some, columns in jobs:
            for case, *row in zip(some, *(column.result() for column in columns), strict=True):
                print(case.name, case.kind or "-", *row, sep="\t", flush=True)


if __name__ == "__main__":
    main()
