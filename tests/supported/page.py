"""Makes docs/supported.md from the built libraries' exports and the PTX tables, or checks that it is current."""

import argparse
import difflib
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/supported.md"
SKIPPED = 77

# A function belongs to the first topic whose pattern it matches.
CUDA_TOPICS = {
    "Graphs and capture": "Graph|Capture|UserObject",
    "Textures, surfaces and arrays": "Tex|Surf|Channel|^(?!.*Memcpy).*Array",
    "Copies and fills": "Memcpy|Memset",
    "Pools": "Pool|(Alloc|Malloc|Free)Async",
    "Between processes": "Ipc|Shareable",
    "Modules and libraries": "Module|Library|Link|Symbol",
    "Launches and kernels": "Launch|Func|Kernel|Occupancy|Param",
    "Streams and events": "Stream|Event",
    "Memory": "^cu(da)?(Mem|Malloc|Free|Host|Pointer)",
    "Devices, contexts and errors": "",
}
BLAS_TOPICS = {
    "cuBLASXt": "Xt",
    "Level 3": "(?i)gemm|symm|syr2?k|tr[ms]m",
    "Level 2": "[ms]v|[SD](ger|s[py]r)",
    "Extensions": "geam|dgmm|getr",
    "Copies": "Vector|Matrix",
    "Handles and settings": "Get|Set|Create|Destroy",
    "Level 1": "",
}

TEXT = """\
# What is supported

This page is generated from the libraries' exports and the PTX tables: `cmake --build build --target supported`.

Every other documented entry point of these libraries is exported too. Calling one prints its name, returns the
library's not-supported code, and makes `lockstep run` exit non-zero. That covers graphics interop and external memory.
NVIDIA's other libraries (cuBLASLt, cuFFT, cuRAND's host API, cuSPARSE, cuSOLVER, cuDNN) need a GPU.

Names are given without their `_v2`, `_ptsz` and `_ptds` endings.

## Runtime API

`libcudart.so.13` and `libcudart.so.12`, on the CPU and over NVIDIA's driver.

{runtime}
{gaps}
## Driver API

`libcuda.so.1`, on the CPU.

{driver}

## cuBLAS

`libcublas.so.13` and `libcublas.so.12`, on the CPU, over OpenBLAS. Both pointer modes, streams and graph capture work,
and so do the `_64` forms for sizes below 2^31. The `Ex` forms take half, bf16, single and double, and `GemmEx` takes
8-bit integers too. Half and bf16 are computed in single precision, whatever the math mode. Complex numbers and the
legacy API of `cublas.h` are not supported.

{blas}

## PTX

An instruction, type or modifier that lockstep lacks is an error only when a thread executes it.

{instructions}

Special registers: {registers}.

Functions that the device supplies: {externals}.
"""


def listing(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(set(names)))


def table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [heads, ["---"] * len(heads), *rows])


def implemented(library: Path) -> set[str]:
    """The exports that do more than refuse, without the generated per-thread forms."""
    symbols = subprocess.run(["objdump", "--syms", library], check=True, capture_output=True, text=True).stdout
    exported = set(re.findall(r" g +F .* (cu\w+)$", symbols, re.M))
    refused = set(re.findall(r" F refusals\s.* (?:unwatched_)?(cu\w+)$", symbols, re.M))
    return {re.sub(r"(_v\d|_64)+$", "", name) for name in exported - refused if not re.search(r"_pt..$", name)}


def by_topic(names: set[str], topics: dict[str, str]) -> str:
    members: dict[str, list[str]] = {topic: [] for topic in topics}
    for name in names:
        members[next(topic for topic, pattern in topics.items() if re.search(pattern, name))].append(name)
    return table(["topic", "functions"], ([topic, listing(found)] for topic, found in sorted(members.items()) if found))


def first_names(path: str) -> list[str]:
    """The first argument of each row of a .def file."""
    return re.findall(r'^[A-Z]+\("?([^",]+)', (ROOT / path).read_text(), re.MULTILINE)


def instructions() -> str:
    """opcodes.def is in sections, each under a comment of one line."""
    parts = re.split(r"^/\* (.*) \*/$", (ROOT / "src/ptx/opcodes.def").read_text(), flags=re.MULTILINE)
    rows = []
    for title, text in zip(parts[1::2], parts[2::2], strict=True):
        entries = re.findall(r'^([A-Z]+)\("([^"]+)"', text, re.MULTILINE)
        lacking = [name for kind, name in entries if kind == "LACKING"]
        rows.append(
            [title.split(",")[0], listing(name for kind, name in entries if kind != "LACKING"), listing(lacking)]
        )
    return table(["group", "supported", "lacking"], rows)


def page(libraries: Path) -> str:
    driver = implemented(libraries / "cpu/libcuda.so.1")
    gaps = listing(set(first_names("src/device/entry_points.def")) - driver)
    return TEXT.format(
        runtime=by_topic(implemented(libraries / "libcudart.so.13"), CUDA_TOPICS),
        gaps=f"\nOn the CPU, the runtime's counterparts of these driver calls fail: {gaps}.\n" if gaps else "",
        driver=by_topic(driver, CUDA_TOPICS),
        blas=by_topic(implemented(libraries / "cpu/libcublas.so.13"), BLAS_TOPICS),
        instructions=instructions(),
        registers=listing(first_names("src/ptx/specials.def")),
        externals=listing(first_names("src/ptx/externals.def")),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="the build's lib folder")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.libraries / "cpu/libcublas.so.13").exists():
        print("The page needs libcublas, which needs a toolkit with cuBLAS's headers.")
        return SKIPPED
    current = page(arguments.libraries)
    if arguments.write:
        PAGE.write_text(current)
    changes = [word for word in difflib.ndiff(PAGE.read_text().split(), current.split()) if word[0] in "+-"]
    if changes:
        print(*changes, "\ndocs/supported.md is out of date: run `cmake --build build --target supported`")
    return 1 if changes else 0


if __name__ == "__main__":
    sys.exit(main())
