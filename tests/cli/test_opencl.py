"""OpenCL programs under the command: the loader's list, the cache, and source lines in reports."""

import json
import re
import shutil
import sys
import unittest
from pathlib import Path

from harness import LOCKSTEP, ROOT, CommandTest

EXAMPLE = ROOT / "examples/opencl"
KERNEL = (EXAMPLE / "transpose.cl").read_text()
BUILD = Path(LOCKSTEP).parent.parent


def line_of(text, source):
    return source[: source.index(text)].count("\n") + 1


class OpenCL(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment = {name: value for name, value in self.environment.items() if not name.startswith("OCL_")}
        self.execute("cc", "-g", EXAMPLE / "transpose.c", "-o", "transpose", "-lOpenCL")

    def findings(self, *command):
        self.lockstep("check", "--json", "found.json", *command, status=1)
        return json.loads((self.folder / "found.json").read_text())["findings"]

    def test_clinfo_lists_us_first_and_then_the_others(self):
        result = self.lockstep("run", "clinfo", OCL_ICD_VENDORS=str(self.folder))
        self.assertRegex(result.stdout, r"Number of platforms +1\n +Platform Name +lockstep\n")
        self.assertNotRegex(result.stdout + result.stderr, r"error -?\d|lockstep: |<.*>")
        # Other vendors, one of them with more GPUs than we have.
        for gpus in range(4):
            self.execute(
                "cc", "-shared", "-fPIC", f"-DGPUS={gpus}", ROOT / "tests/cli/other_platform.c", "-o", f"{gpus}.so"
            )
            self.write(f"vendors/{gpus}.icd", f"{self.folder}/{gpus}.so\n")
        for command in (["clinfo"], [LOCKSTEP, "run", "clinfo"]):
            for path in self.folder.glob("cache/opencl-vendors/*/*"):
                path.write_text("damaged")
            listed = self.lockstep("run", *command, "--list", OCL_ICD_VENDORS="vendors").stdout
            names = [line.partition(": ")[2] for line in listed.splitlines() if line.startswith("Platform")]
            self.assertEqual((names[0], len(names)), ("lockstep", 5))

    def test_the_cache_needs_no_compiler_and_follows_headers(self):
        self.write("transpose.cl", '#include "parts/kernel.h"\n')
        self.write("parts/kernel.h", '#include "body.h"\n')
        self.write("body.h", KERNEL)
        self.assertIn(": 0 wrong", self.lockstep("run", "./transpose").stdout)

        for name in ("lib", "share"):
            shutil.copytree(BUILD / name, self.folder / "bare" / name, symlinks=True)
        bare = {"OCL_ICD_VENDORS": str(self.folder / "bare/lib/liblockstep-opencl.so")}
        self.assertIn(": 0 wrong", self.execute("./transpose", **bare).stdout)
        self.write("parts/body.h", KERNEL.replace("tile[x][y]", "tile[y][x]"))  # it hides the other
        self.assertIn("lockstep-opencl-compiler", self.execute("./transpose", status=1, **bare).stderr)
        self.assertIn(": 245760 wrong", self.lockstep("run", "./transpose", status=1).stdout)

    def test_a_limit_on_data(self):
        result = self.lockstep(
            "run", "sh", "-c", 'ulimit -d 800000; ./transpose "$0"', EXAMPLE / "transpose.cl", LOCKSTEP_THREADS="2"
        )
        self.assertIn(": 0 wrong", result.stdout)

    def test_the_cache_follows_the_compiler(self):
        name = "clang-" + re.search(r"LLVM (\d+)", self.lockstep("info").stdout)[1]
        path = f"{self.folder}/bin:{self.environment['PATH']}"
        for release, builds in (("1", "1"), (None, "1"), ("2.0", "12.0")):
            if release:
                self.write(
                    f"bin/{name}", f'#!/bin/sh\nprintf {release} >>builds\nexec {shutil.which(name)} "$@"'
                ).chmod(0o700)
            self.lockstep("run", "./transpose", EXAMPLE / "transpose.cl", PATH=path)
            self.assertEqual((self.folder / "builds").read_text(), builds)

    def test_check_names_the_file_that_the_source_came_from(self):
        self.lockstep("check", "./transpose", EXAMPLE / "transpose.cl")
        source = KERNEL.replace("barrier(CLK_LOCAL_MEM_FENCE);", "")
        path = self.write('far/from/my "kernels"/racy.cl', b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode())
        (race,) = (found for found in self.findings("./transpose", path) if found["kind"] == "race")
        self.assertEqual((race["file"], race["kernel"]), (str(path.resolve()), "transpose"))
        self.assertEqual(
            {race["line"], race["other_line"]}, {line_of("tile[y][x]", source), line_of("tile[x][y]", source)}
        )

    def test_check_keeps_a_source_that_no_file_holds(self):
        # LLVM moves this load out of its loop.
        source = KERNEL.replace("    barrier(", "for (int k = 0; k < n; k++)\ntile[y][x] *=\nin[n * n];\nbarrier(")
        (found,) = self.findings("./transpose", self.write("text", source))
        self.assertEqual((Path(found["file"]).read_text(), found["line"]), (source, line_of("in[n * n]", source)))

    def test_check_tells_local_arguments_apart_and_speaks_opencl(self):
        source = """kernel void sum(global int *out, local int *first, local int *unused, local int *second) {
            int i = get_local_id(0);
            first[i] = second[i] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = first[i + 1] + second[i];
            first[i] = 0;
        }"""
        host = """from host import *
program, out = Program(open("sum.cl").read()), zeros("int", 64)
for first in 65, 64:
    program.run("sum", [64], out, 4 * first, 4, 4 * 64, local=[64], offset=[first - 64])"""
        self.write("sum.cl", source)
        found = self.findings("env", f"PYTHONPATH={ROOT}/tests/opencl", sys.executable, "-Bc", host)
        by_kind = {finding["kind"]: finding for finding in found}
        self.assertEqual((by_kind["out-of-bounds"]["line"], by_kind["out-of-bounds"]["count"]), (5, 1))
        self.assertIn("put barrier() between", by_kind["race"]["hint"])

    def test_check_sees_a_read_that_was_not_waited_for(self):
        host = """from host import *
values = zeros("int", 1 << 16)
memory = buffer(values)
for count, blocking in (1 << 15, 0), (1 << 16, 0), (1 << 16, BLOCKING):
    sized = c_size_t(0), c_size_t(4 * count)
    call("clEnqueueReadBuffer", queue, memory, blocking, *sized, address(values), 0, None, None)
sum(values)"""
        python = ["env", f"PYTHONPATH={ROOT}/tests/opencl", sys.executable, "-B"]
        self.lockstep("check", *python, self.write("waits.py", host.replace("BLOCKING", "1")))
        (found,) = self.findings(*python, self.write("early.py", host.replace("BLOCKING", "0")))
        self.assertEqual(found["kind"], "host-access")
        self.assertIn("clFinish", found["hint"])

    def test_profile_counts_by_source_line(self):
        self.write("transpose.cl", KERNEL.replace("TILE + 1", "TILE"))
        self.lockstep("profile", "--json", "profile.json", "./transpose")
        (launch,) = json.loads((self.folder / "profile.json").read_text())["launches"]
        # A warp reads two columns of 16 words, each of which lies in two banks.
        self.assertEqual(launch["shared_load_wavefronts"], 8 * 512 * 512 // 32)
        text = (self.folder / "profile.json").read_text()
        self.assertRegex(text, rf'transpose.cl",\s+"line": {line_of("tile[x][y]", KERNEL)},[^}}]*shared_load_conflicts')

    def test_check_names_a_failed_call(self):
        self.write("transpose.cl", KERNEL.replace("int n", "long n"))
        (found,) = self.findings("./transpose")
        self.assertIn("clSetKernelArg failed with CL_INVALID_ARG_SIZE: `long n` cannot take 4 bytes", found["message"])
        self.assertEqual(found["line"], line_of("setting `n`", (EXAMPLE / "transpose.c").read_text()))


if __name__ == "__main__":
    unittest.main()
