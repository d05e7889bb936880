"""The runtimes under test: how each is installed, tuned and asked to time a kernel."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Environment = dict[str, str]

SOURCE = Path(__file__).resolve().parent
PEER_PACKAGES = {"intel": "intel-opencl-rt", "pocl": "pocl-cpu=7"}
AVX2_SETTINGS = {
    "lockstep": {"LOCKSTEP_VECTOR": "avx2"},
    "intel": {"CL_CONFIG_CPU_TARGET_ARCH": "core-avx2"},
    "pocl": {"POCL_LLVM_CPU_NAME": "haswell", "POCL_KERNELLIB_NAME": "avx2"},
}
INTEL_VECTOR_WIDTHS = ("1", "8", "16", "32", "64")
KEPT_BACK_EVERY = 4
FINALISTS = 3


class BenchError(Exception):
    """A step that failed, with a message for the user."""


@dataclass(frozen=True)
class Kernel:
    name: str
    family: str
    kept_back: bool


def read_kernels() -> list[Kernel]:
    rows = re.findall(r"^WORKLOAD\((\w+), (\w+)\)", (SOURCE / "kernels.def").read_text(), re.MULTILINE)
    return [Kernel(name, family, row % KEPT_BACK_EVERY == 0) for row, (name, family) in enumerate(rows, 1)]


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: Sequence[str | Path], environment: Environment | None = None, timeout: float | None = None) -> str:
    """The command's standard output."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command, env=os.environ | (environment or {}), capture_output=True, text=True, timeout=timeout, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BenchError(str(error)) from error
    if done.returncode != 0:
        raise BenchError(f"{name} ended with status {done.returncode}: {(done.stderr or done.stdout).strip()[-2000:]}")
    return done.stdout


def run_json(command: Sequence[str | Path], environment: Environment | None = None) -> Json:
    """The last line of the command's output."""
    result: Json = json.loads(run(command, environment, timeout=300).splitlines()[-1])
    return result


def results_agree(sample: Json, reference: Json) -> bool:
    ours, theirs = sample["fingerprint"], reference["fingerprint"]
    if None in ours or None in theirs or not any(theirs):
        return False
    return bool(math.dist(ours, theirs) <= reference["tolerance"] * math.hypot(*theirs))


def install_peers(folder: Path) -> None:
    for name, package in PEER_PACKAGES.items():
        prefix = folder / "peers" / name
        if any(prefix.glob("etc/OpenCL/vendors/*.icd")):
            continue
        if not shutil.which("micromamba"):
            raise BenchError("the peers come from conda-forge: put micromamba on PATH, or pass --no-peers")
        progress(f"installing {package} from conda-forge into {prefix}")
        run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge", package])


class Store:
    """A JSON object kept in the build folder between runs."""

    VERSION = 1

    def __init__(self, path: Path) -> None:
        self.path = path
        stored = json.loads(path.read_text()) if path.exists() else {}
        self.entries: Json = stored["entries"] if stored.get("version") == self.VERSION else {}

    def put(self, key: str, value: Json) -> None:
        self.entries[key] = value
        self.path.write_text(json.dumps({"version": self.VERSION, "entries": self.entries}))


class Side:
    """Lockstep, through the Driver API."""

    def __init__(self, name: str, folder: Path, avx2: bool) -> None:
        self.name = name
        self.command: list[str | Path] = [folder / "bench-kernels", "--kernels", folder / "ptx"]
        self.environment = dict(AVX2_SETTINGS[name]) if avx2 else {}
        self.environment |= {"LOCKSTEP_ON": "cpu", "LOCKSTEP_CACHE": str(folder / "cache")}

    def settings(self, kernel: str) -> Environment:
        return {}

    def time(self, kernel: str, seconds: float = 0.1, extra: Environment | None = None, before: str = "") -> Json:
        """One process's timing of the kernel, after the workload `before` if one is named."""
        command = [*self.command, "--json", "--seconds", str(seconds), *before.split(), kernel]
        return run_json(command, self.environment | self.settings(kernel) | (extra or {}))


class Twin(Side):
    """Lockstep, through its OpenCL platform. Indices are `int` and sub-groups are warps, as in CUDA."""

    def __init__(self, folder: Path, avx2: bool) -> None:
        super().__init__("lockstep", folder, avx2)
        self.command = [folder / "bench-kernels-twins"]
        self.environment |= {
            "OCL_ICD_VENDORS": str(folder.parent / "lib/liblockstep-opencl.so"),
            "KERNEL_DEFINES": "-DINDEX_TYPE=int -DWARP_SIZE=32 -DKHRONOS_SHUFFLES",
        }


class Peer(Side):
    """An OpenCL runtime, with the best settings for each kernel."""

    def __init__(self, name: str, folder: Path, avx2: bool) -> None:
        super().__init__(name, folder, avx2)
        level = "avx2" if avx2 else "native"
        self.command = [folder / "bench-kernels-opencl"]
        self.environment |= {
            "OCL_ICD_VENDORS": str(folder / "peers" / name / "etc/OpenCL/vendors"),
            "POCL_CACHE_DIR": str(folder / f"pocl-cache-{level}"),
        }
        self.tuning = Store(folder / f"tuning-{name}-{level}.json")
        self.times = Store(folder / f"times-{name}-{level}.json")

    def settings(self, kernel: str) -> Environment:
        chosen: Environment = self.tuning.entries.get(kernel, {})
        return chosen

    def candidates(self, kernel: str) -> list[Environment]:
        """The first is the runtime's default."""
        uses_warps = "WARP_KERNEL" in (SOURCE / "kernels" / f"{kernel}.cu").read_text()
        warp_sizes = (16, 8, 32) if uses_warps else (16,)
        modes: list[Environment] = [{}]
        if self.name == "intel" and not uses_warps:  # a required sub-group size fixes the vector width
            modes += [{"CL_CONFIG_CPU_VECTORIZER_MODE": width} for width in INTEL_VECTOR_WIDTHS]
        return [
            {"KERNEL_DEFINES": f"-DINDEX_TYPE={index} -DWARP_SIZE={warp_size}"} | mode
            for index in ("int", "long")
            for warp_size in warp_sizes
            for mode in modes
        ]

    def tune(self, kernel: str) -> None:
        """Tries every candidate briefly, drops those that fail or change the result, and times the best few again."""
        earlier = self.tuning.entries.pop(kernel, None)
        trials: list[tuple[Json, Environment]] = []
        for settings in self.candidates(kernel):
            try:
                sample = self.time(kernel, 0.02, settings)
            except BenchError:
                continue
            if not trials or results_agree(sample, trials[0][0]):
                trials.append((sample, settings))
        ranked = [settings for _, settings in sorted(trials, key=lambda trial: trial[0]["best"])]
        finalists = [settings for rank, settings in enumerate(ranked) if rank < FINALISTS or settings == earlier]
        finals = [(self.time(kernel, 0.06, settings)["best"], settings) for _ in range(2) for settings in finalists]
        chosen = min(finals, key=lambda final: final[0])[1] if finals else {}
        progress(f"tuned {self.name} for {kernel}: {' '.join(chosen.values())}")
        self.tuning.put(kernel, chosen)
