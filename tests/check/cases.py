"""The cases in programs/, with what their comments say must be found."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parent.parent / "build"
LOCKSTEP = os.environ.get("LOCKSTEP", str(BUILD / "bin/lockstep"))
PROGRAMS = Path(os.environ.get("PROGRAMS", BUILD / "tests/check"))


@dataclass
class Case:
    source: Path
    name: str
    kind: str = ""  # none for a correct program
    line: int = 0
    other_line: int = 0

    @property
    def command(self):
        return [str(PROGRAMS / self.source.stem), self.name]


def read_cases():
    cases = {}
    for source in sorted((HERE / "programs").glob("*.cu")):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if start := re.match(r"CASE\((\w+)\)", line):
                case = cases[start[1]] = Case(source, start[1])
            elif mark := re.search(r"// finds (\S+)$", line):
                case.kind, case.line = mark[1], number
            elif line.endswith("// races here"):
                case.other_line = number
    return cases


def check(*arguments, **options):
    """Runs `lockstep check`, and returns the process and its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "findings.json"
        command = [LOCKSTEP, "check", "--timeout", "120", "--json", path, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
        return result, json.loads(path.read_text() or "null") if path.exists() else None
