"""Every built-in that clang's header declares compiles, is accepted by ptxas, and runs.

By default one form of each name stands for the rest. EVERY_FORM=1 takes them all, which needs some minutes.
"""

import os
import random
import re
import subprocess
import unittest
from collections import defaultdict
from pathlib import Path

from host import Program, zeros

CALLS_IN_KERNEL, KERNELS_IN_PROGRAM, SLOT_BYTES = 24, 16, 512
ABI = (Path(__file__).parent / "../../src/opencl/abi.h").read_text()


def declarations():
    """The result, name and parameter types of each."""
    extensions = ",".join(f"+{name}" for name in re.findall(r"cl_khr_\w+", ABI))
    flags = f"--target=nvptx64-unknown-nvidiacl -E -P -cl-no-stdinc -x cl - -Xclang -cl-ext=-all,{extensions}"
    text = subprocess.check_output([os.environ["CLANG"], *flags.split()], input="#include <opencl-c.h>", text=True)
    text = re.sub(r"__attribute__\(\((\w+)\)\)|#pragma.*", " ", text)
    for result, name, parameters in re.findall(r"^\s*(\w[\w ]*?)\s+(\w+)\(([^()]*)\);", text, re.MULTILINE):
        if name != "printf":
            yield (
                result,
                name,
                [type_of(parameter) for parameter in parameters.split(",") if parameter not in ("", "void")],
            )


def type_of(parameter):
    named = re.fullmatch(
        r"(.*(?:\*|(?:char|short|int|long|float|double|half|_t|flags)\d*\s))\s*(\w+)", parameter.strip()
    )
    return (named[1] if named and named[2] not in ("int", "long", "char", "short") else parameter).strip()


def argument(kind, slot):
    """Nothing is known at compile time. The data is zeros, so offsets and counts are harmless."""
    if "image" in kind or kind == "sampler_t":
        return re.sub(r"\W", "_", kind)
    if "event_t" in kind:
        return "&event" if "*" in kind else "event"
    if "*" in kind:
        space = next((name for name in ("global", "local", "constant") if name in kind), "private")
        return f"({kind}){space}_bytes"
    return f"*(global {kind} *)(zeros + {slot * SLOT_BYTES // 4})"


def kernel(name, calls):
    objects = sorted({kind for _, _, kinds in calls for kind in kinds if "image" in kind or kind == "sampler_t"})
    lines = [
        f"kernel void {name}(global char *global_bytes, global char *zeros, global char *out,",
        "constant char *constant_bytes, local long16 *local_bytes",
        *(f", {kind} {argument(kind, 0)}" for kind in objects),
        ") { event_t event = 0; long16 private_bytes[2] = {0};",
    ]
    for result, function, kinds in calls:
        target = {"void": "", "event_t": "event = "}.get(result, f"*(volatile global {result} *)out = ")
        lines.append(f"{target}{function}({', '.join(argument(kind, slot) for slot, kind in enumerate(kinds))});")
    return "\n".join([*lines, "}"]), not objects


def chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


class Library(unittest.TestCase):
    def test_every_builtin(self):
        forms = defaultdict(list)
        for declaration in declarations():
            forms[
                re.sub(r"(?<=[a-z])(2|3|4|8|16)(?=_|$)", "", declaration[1])
                if "convert" in declaration[1]
                else declaration[1]
            ].append(declaration)
        self.assertGreater(len(forms), 350)
        choose = random.Random(1).choice
        calls = [
            form
            for all_forms in forms.values()
            for form in (all_forms if os.environ.get("EVERY_FORM") else [choose(all_forms)])
        ]
        calls.sort(key=lambda call: "image" in call[1])
        kernels = [(f"k{i}", *kernel(f"k{i}", part)) for i, part in enumerate(chunks(calls, CALLS_IN_KERNEL))]
        for part in chunks(kernels, KERNELS_IN_PROGRAM):
            with self.subTest(first=part[0][1].splitlines()[3]):
                program = Program("\n".join(source for _, source, _ in part))
                subprocess.run(["ptxas", "-O0", "-arch=sm_90", "-o", os.devnull, "-"], input=program.ptx(), check=True)
                for name, _, has_no_images in part:  # test_images.py runs the others
                    if has_no_images:
                        program.run(name, [1], *(zeros("char", 4 * SLOT_BYTES) for _ in range(4)), SLOT_BYTES)
        print(f"{len(calls)} forms")


if __name__ == "__main__":
    unittest.main()
