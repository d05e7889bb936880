#!/usr/bin/env python3
"""Times the HLSL examples beside their CUDA twins. Each program checks its result against plain C."""

import argparse
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples/hlsl"
NAMES = ["blur", "prefix_sum", "particles"]


def build_hlsl(build: Path, name: str) -> Path:
    program = build / "bench" / f"hlsl-{name}"
    program.parent.mkdir(exist_ok=True)
    libraries = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-llockstep-shader", "-lm"]
    subprocess.run(["cc", "-O2", f"-I{build}/include", EXAMPLES / f"{name}.c", "-o", program, *libraries], check=True)
    return program


def milliseconds(command: list[str | Path]) -> float:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    found = re.search(r"passed, in ([\d.]+) ms", output)
    if not found:
        raise SystemExit(output)
    return float(found[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--on", default="cpu", choices=["cpu", "gpu"])
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes, in a new process")
    parser.add_argument("--runs", type=int, default=10, help="in each turn; the best of all counts")
    options = parser.parse_args()
    build = options.build.resolve()
    run: list[str | Path] = [build / "bin/lockstep", "run", "--on", options.on]

    print("| Example | HLSL, ms | CUDA, ms | Ratio |\n|---|---|---|---|")
    for name in options.names:
        sides = [[*run, build_hlsl(build, name)], [*run, "-O2", EXAMPLES / f"{name}.cu"]]
        turns = [[milliseconds([*side, str(options.runs)]) for side in sides] for _ in range(options.rounds)]
        hlsl, cuda = (min(times) for times in zip(*turns, strict=True))
        print(f"| `{name}` | {hlsl:.3g} | {cuda:.3g} | {hlsl / cuda:.2f} |", flush=True)


if __name__ == "__main__":
    main()
