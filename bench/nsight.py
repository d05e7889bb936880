"""Runs Nsight Compute with cold caches and the clocks left alone, and reads what it wrote."""

import csv
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

TIME = "gpu__time_duration.sum"


def build(sources: Iterable[Path], program: Path, architecture: str, *libraries: str) -> None:
    flags = ["nvcc", "-O2", f"-arch={architecture}", "-lineinfo", "-cudart", "shared"]
    objects = {source: program.with_name(f"{program.name}-{source.stem}.o") for source in sorted(sources)}
    compilers = [subprocess.Popen([*flags, "-c", source, "-o", target]) for source, target in objects.items()]
    if any([compiler.wait() for compiler in compilers]):
        raise SystemExit(f"cannot build {program}")
    subprocess.run([*flags, *objects.values(), *libraries, "-o", program], check=True)


def measure(command: Sequence[str | Path], metrics: Iterable[str], log: Path) -> None:
    """Writes LOG.csv, and LOG.out with the program's output, which must be one label for each launch."""
    options = ["--clock-control", "none", "--cache-control", "all", "--metrics", ",".join(metrics)]
    form = ["--csv", "--page", "raw", "--print-units", "base", "--log-file", str(log.with_suffix(".csv"))]
    with log.with_suffix(".out").open("w") as output:
        subprocess.run(["ncu", *options, *form, *command], stdout=output, check=True)


def rows(path: Path) -> list[dict[str, str]]:
    lines = [line for line in path.read_text().splitlines() if line.startswith('"')]
    return list(csv.DictReader(lines))[1:]  # the first holds units


def launches(log: Path) -> dict[str, dict[str, str]]:
    """The metrics of each launch, by its label."""
    return dict(zip(log.with_suffix(".out").read_text().splitlines(), rows(log.with_suffix(".csv")), strict=True))


def number(text: str) -> float:
    return float(text.replace(",", ""))
