"""Runs one of the parsers' fuzzers, seeded with the inputs of our own tests.

fuzz.py BUILD NAME                              a short run with a fixed seed, as CI makes
fuzz.py BUILD NAME FOLDER [LIBFUZZER-FLAGS]     a long one, which keeps its corpus and findings in FOLDER
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
MOST_BYTES = 8192
LIMITS = [f"-max_len={MOST_BYTES}", "-timeout=20", "-rss_limit_mb=2048", "-malloc_limit_mb=512"]
SHORT_RUNS = {"ptx": 6000, "fatbin": 20000, "model": 3000, "suppressions": 20000}
BINARY_MAGIC = (b"\x50\xed\x55\xba", b"\x7fELF")


def images(build, binary):
    """What the front end's unit tests load, valid or not."""
    with tempfile.TemporaryDirectory() as folder:
        for test in sorted(build.glob("tests/unit/test_ptx_image" if binary else "tests/unit/test_ptx_*")):
            subprocess.run([test], env=os.environ | {"FUZZ_SEEDS": folder}, capture_output=True, check=True)
        seeds = [path.read_bytes() for path in sorted(Path(folder).iterdir())]
    return [seed for seed in seeds if seed.startswith(BINARY_MAGIC) == binary]


def models():
    """Each key of each built-in model, over a base."""
    for path in sorted(ROOT.glob("gpus/*.json")):
        for key, value in json.loads(path.read_text()).items():
            part = dict(list(value.items())[:8]) if isinstance(value, dict) else value
            text = json.dumps({"version": 1, "base": path.stem, key: part})
            yield from (text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16"))


def suppressions():
    text = "# known\r\n\r\nout-of-bounds ns::scale*\r\n* vendor/*/scale.cu:[0-9]\nrace \\*?.cu\n"
    return [text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]


def dictionary(name):
    """The words that the parser's own tables hold."""

    def quoted(*patterns):
        text = "".join(path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern)))
        return " ".join(re.findall(r'"([\w%.: -]+)"', text)).split()

    if name == "ptx":
        types = re.findall(r"TYPE\((\w+),", (ROOT / "src/ptx/types.def").read_text())
        dotted = quoted("src/ptx/modifiers.def", "src/ptx/parse_*.c") + types
        return quoted("src/ptx/opcodes.def", "src/ptx/specials.def") + ["." + word.lstrip(".") for word in dotted]
    return quoted({"fatbin": "src/ptx/cubin.c", "model": "gpus/h100.json"}.get(name, "src/base/finding_kinds.def"))


def run(build, name, folder, flags):
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    if not any(corpus.iterdir()):
        seeds = {"model": models, "suppressions": suppressions}.get(name, lambda: images(build, name == "fatbin"))()
        for number, seed in enumerate(seeds):
            if len(seed) <= MOST_BYTES:
                (corpus / f"seed-{number}").write_bytes(seed)
    (folder / "dictionary").write_text("".join(f'"{word}"\n' for word in sorted(set(dictionary(name)))))
    command = [build / f"tests/parsers/fuzz_{name}", corpus, f"-dict={folder}/dictionary", "-print_final_stats=1"]
    return subprocess.run([*command, *LIMITS, *flags], cwd=folder).returncode


def main(build, name, folder=None, *flags):
    build = Path(build).resolve()
    if folder:
        return run(build, name, Path(folder).resolve(), flags)
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["-seed=1", "-verbosity=0", f"-runs={SHORT_RUNS[name]}", f"-artifact_prefix={build}/"]
        return run(build, name, Path(scratch), flags)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
