"""What `lockstep check` prints and writes, and its options."""

import json
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from cases import LOCKSTEP, check, read_cases

CASES = read_cases()
LOAD_CUBIN = """from ctypes import *
cuda, context, module, kernel = CDLL("libcuda.so.1"), c_void_p(), c_void_p(), c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(byref(context), 0), cuda.cuCtxSetCurrent(context)
cuda.cuModuleLoad(byref(module), b"both.cubin"), cuda.cuModuleGetFunction(byref(kernel), module, b"_Z1ki")
cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, byref(pointer(c_int(2))), None)
"""


def script(*names):
    return "sh", "-c", "; ".join(shlex.join(CASES[name].command) for name in names) + "; true"


class ReportTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def test_text_shows_the_line_the_thread_and_the_allocation(self):
        case = CASES["in_inlined_function"]
        result, report = check(*case.command, cwd=case.source.parent)
        lines = result.stderr.splitlines()
        self.assertRegex(lines[0], rf"^memory.cu:{case.line}:\d+: error: 4-byte global write out of bounds")
        self.assertIn("kernel `in_inlined_function::kernel` [out-of-bounds]", lines[0])
        self.assertEqual(lines[2].index("^"), lines[1].index("out[index]"))
        self.assertIn(f"inlined at memory.cu:{case.line + 2}:", lines[3])
        self.assertIn("thread (16,0,0) of block (0,0,0) is at offset 128 of the 128-byte allocation", lines[4])
        self.assertRegex(lines[5], r"^cases.h:\d+: note: it was allocated here")
        self.assertEqual(result.stdout, "")
        finding = report["findings"][0]
        self.assertEqual((finding["count"], finding["thread"], finding["block"]), (16, [16, 0, 0], [0, 0, 0]))

    def test_processes_fold_together_though_the_command_succeeds(self):
        result, report = check(*script("write_past_end", "leak_device", "write_past_end", "freed_twice"))
        self.assertEqual(result.returncode, 1)
        counts = [(finding["kind"], finding["count"]) for finding in report["findings"]]
        self.assertEqual(counts, [("out-of-bounds", 2), ("leak", 1), ("api-error", 1)])

    def test_fail_on_narrows_the_status_and_not_the_report(self):
        for kinds, status in ("race,leak", 1), ("race", 0), ("none", 0):
            result, report = check("--fail-on", kinds, *CASES["leak_device"].command)
            self.assertEqual((result.returncode, len(report["findings"])), (status, 1))

    def test_stores_of_the_same_value_on_request(self):
        _, report = check("--same-value", *CASES["all_store_the_same_value"].command)
        self.assertEqual({finding["kind"] for finding in report["findings"]}, {"race"})

    def test_no_race_is_lost_between_cores(self):
        _, report = check(*CASES["two_cores_write_at_once"].command)
        self.assertEqual([finding["count"] for finding in report["findings"]], [100])

    def test_the_status_is_the_programs_when_nothing_is_found(self):
        result, report = check("sh", "-c", "exit 7")
        self.assertEqual((result.returncode, report["findings"], report["version"]), (7, [], 1))

    def test_findings_outlive_a_time_limit(self):
        command = shlex.join(CASES["write_past_end"].command) + "; sleep 60"
        check(*CASES["write_past_end"].command)
        result, report = check("--timeout", "3", "sh", "-c", command)
        self.assertEqual((result.returncode, len(report["findings"])), (124, 1))

    def test_suppressions_match_kernels_files_and_lines(self):
        rules = self.folder / "rules"
        line = CASES["leak_device"].line
        text = (
            f"\ufeff# known\r\n\r\nout-of-bounds write_past_end::*\r\n* programs/memory.cu:{line}\r\nrace memory.cu\r\n"
        )
        rules.write_bytes(text.encode())
        _, report = check("--suppress", rules, *script("write_past_end", "leak_device", "freed_twice"))
        self.assertEqual(
            ([finding["kind"] for finding in report["findings"]], report["suppressed"]), (["api-error"], 2)
        )

    def test_sarif_has_both_sides_of_a_race(self):
        case = CASES["kernels_in_two_streams"]
        check("--sarif", self.folder / "out", *case.command, cwd=case.source.parent.parent)
        run = json.loads((self.folder / "out").read_text())["runs"][0]
        (result,) = run["results"]
        self.assertEqual(run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"], "race")
        places = [result[key][0]["physicalLocation"] for key in ("locations", "relatedLocations")]
        self.assertEqual({place["region"]["startLine"] for place in places}, {case.line, case.other_line})
        self.assertEqual(places[0]["artifactLocation"]["uri"], "programs/ordering.cu")

    def test_a_source_with_an_odd_name_and_encoding(self):
        source = self.folder / "caf\u00e9 100%.cu"
        source.write_bytes(
            b"// caf\xe9\r\n__device__ int a[2];\r\n__global__ void k() { a[threadIdx.x] = 1; }\r\n"
            b"template <typename T> void leak() { T *p; cudaMalloc(&p, 4); }\r\n"
            b"int main() { k<<<1, 3>>>(); leak<int>(); }\r\n"
        )
        result, report = check(source)
        found = [(finding["file"], finding["line"]) for finding in report["findings"]]
        self.assertEqual(found, [(str(source), 3), (str(source), 4)])
        self.assertIn("    3 | __global__ void k() { a[threadIdx.x] = 1; }\n", result.stderr)

    def test_a_debug_build_blames_the_line_that_calls_the_toolkit(self):
        source = self.folder / "debug.cu"
        source.write_text(
            "__device__ int a[2];\n__global__ void k() {\n    atomicAdd(a + 2, 1);\n"
            "    a[0] = __any_sync(1, 1);\n}\n__global__ void toolkits();\n"
            "int main() { k<<<1, 2>>>();\n    toolkits<<<1, 1>>>(); }\n"
            '#line 1 "/usr/local/cuda/include/cub/kernel.cuh"\n__global__ void toolkits() { a[3] = 1; }\n'
        )
        _, report = check("-G", source)
        found = [(finding["kind"], finding["file"], finding["line"]) for finding in report["findings"]]
        self.assertEqual(found[:2], [("out-of-bounds", str(source), 3), ("invalid-mask", str(source), 4)])
        self.assertEqual(found[-1], ("out-of-bounds", str(source), 8))

    def test_a_cubin_is_reported_at_its_source_lines(self):
        (self.folder / "put.cu").write_text("__device__ void put(int *a) {\n    a[2] = 1;\n}\n")
        (self.folder / "main.cu").write_text(
            "__device__ int a[2];\n__device__ void put(int *);\n__device__ inline void add(int i) {\n    a[i]++;\n}\n"
            "__global__ void k(int i) {\n    add(i);\n    put(a);\n}\n"
        )
        build = "-rdc=true -arch=sm_90 -lineinfo -dlink -cubin main.cu put.cu -o both.cubin"
        subprocess.run([LOCKSTEP, "cc", *build.split()], cwd=self.folder, check=True)
        _, report = check(sys.executable, "-c", LOAD_CUBIN, cwd=self.folder)
        found = [[(Path(at["file"]).name, at["line"]) for at in finding["frames"]] for finding in report["findings"]]
        self.assertEqual(found, [[("main.cu", 4), ("main.cu", 7)], [("put.cu", 2)]])

    def test_mistakes_are_refused_before_the_program_runs(self):
        (self.folder / "rules").write_text("race a.cu\nraces b.cu\n")
        for options, cause in (
            (["--fail-on", "races"], "`races` is not a kind"),
            (["--suppress", self.folder / "rules"], "rules:2: "),
            (["--suppress", self.folder / "missing"], "cannot read"),
            (["--sarif", self.folder / "no/folder"], "cannot write"),
            (["--on", "gpu"], "CPU only"),
        ):
            with self.subTest(options):
                result, _ = check(*options, "echo", "ran")
                self.assertEqual((result.returncode, result.stdout), (125, ""))
                self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
