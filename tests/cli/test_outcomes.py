"""How runs end: faults, limits, and the summary."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import HERE, LOCKSTEP, CommandTest

SOURCE = HERE / "programs/behaviours.cu"


def line_of(text):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


class Outcomes(CommandTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.app = Path(scratch.name, "app")
        subprocess.run([LOCKSTEP, "cc", SOURCE, "-o", cls.app], check=True)

    def test_output_of_cc_runs_by_itself(self):
        del self.environment["LOCKSTEP_ON"]
        result = self.execute(self.app, "launch")
        self.assertEqual((result.stdout, result.stderr), ("42\n", ""))

    def test_launches_are_counted_across_processes_and_nested_runs(self):
        script = f"{self.app} launch & {shlex.quote(LOCKSTEP)} run {self.app} launch; wait"
        _, summary = self.summarized("--require-launch", "sh", "-c", script)
        expected = {"version": 1, "outcome": "ok", "exit_status": 0, "program_status": 0, "launches": 6}
        self.assertEqual({key: summary[key] for key in expected}, expected)

    def test_seed_repeats_and_varies_the_schedule(self):
        def results():
            return [self.lockstep("run", "--seed", seed, self.app, "mix").stdout for seed in range(4)]

        first = results()
        self.assertEqual(results(), first)
        self.assertGreater(len(set(first)), 1)

    def test_require_launch(self):
        result, summary = self.summarized("--require-launch", self.app, status=121)
        self.assertIn("no kernel was launched", result.stderr)
        self.assertEqual((summary["outcome"], summary["program_status"]), ("no-launch", 0))
        self.assertEqual(self.summarized("--require-launch", "false", status=1)[1]["outcome"], "failed")

    def test_ignored_unsupported_call_fails_the_run(self):
        result, summary = self.summarized("sh", "-c", f"{self.app} unsupported; true", status=122)
        self.assertIn("cudaImportExternalMemory", result.stderr)
        self.assertEqual((summary["outcome"], summary["program_status"]), ("unsupported", 0))
        self.assertIn("cudaImportExternalMemory", summary["unsupported"][0])

    def test_wild_store_names_kernel_and_line(self):
        result, summary = self.summarized(self.app, "wild")
        self.assertIn(f"behaviours.cu:{line_of('the wild store')}", result.stderr)
        self.assertEqual(summary["outcome"], "crash")
        self.assertIn("store", summary["faults"][0])

    def test_host_access_is_explained(self):
        self.assertIn("device", self.lockstep("run", self.app, "host-access", status=-signal.SIGSEGV).stderr)

    def test_unread_launch_error_is_named(self):
        self.assertRegex(self.lockstep("run", self.app, "bad-shape").stderr, "lockstep: .*cudaErrorInvalidValue")

    def test_static_runtime_is_recognised(self):
        self.execute(self.toolkit_nvcc(), SOURCE, "-o", "static")
        result, summary = self.summarized("sh", "-c", "./static launch", status=122)
        self.assertRegex(result.stderr, "static .*static CUDA runtime.*lockstep cc")
        self.assertEqual(summary["outcome"], "unsupported")

    def test_binary_without_ptx_is_recognised(self):
        self.lockstep("cc", "-arch=sm_90", "-ptx", SOURCE, "-o", "one-target.ptx")
        self.execute(self.toolkit_nvcc(), "-gencode=arch=compute_90,code=sm_90", "-c", SOURCE, "-o", "machine.o")
        self.lockstep("cc", "machine.o", "-o", "machine")
        self.assertRegex(self.lockstep("run", "./machine", "launch", status=122).stderr, "PTX.*lockstep cc")

    def test_timeout_names_kernel_and_line(self):
        result, summary = self.summarized("--timeout", "3", "sh", "-c", f"{self.app} spin; true", status=124)
        self.assertRegex(result.stderr, f"time limit of 3 s.*spin.*behaviours.cu:{line_of('while')}")
        self.assertEqual((summary["outcome"], summary["program_status"], summary["launches"]), ("timeout", None, 1))

    def test_timeout_covers_the_build(self):
        self.write("slow.cu", '#include "never.h"')
        os.mkfifo(self.folder / "never.h")
        self.assertIn("while building", self.lockstep("run", "--timeout", "300ms", "slow.cu", status=124).stderr)

    def test_limited_run_leaves_no_process(self):
        script = "(setsid sleep 100 >/dev/null 2>&1 & echo $!)"
        daemon = self.lockstep("run", "--timeout", "1m", "sh", "-c", script).stdout.strip()
        self.assertFalse(Path("/proc", daemon).exists())

    def test_memory_limit_covers_device_memory(self):
        result, summary = self.summarized("--memory", "400M", "--timeout", "1m", self.app, "hoard", status=123)
        self.assertRegex(result.stderr, "memory limit of 400 MiB.*fill")
        self.assertEqual(summary["outcome"], "memory-limit")

    def test_memory_is_summed_but_shared_pages_count_once(self):
        hold, fork = "data = b'x' * (60 << 20)", "os.fork(); os.fork()"
        limited = ("run", "--memory", "150M", sys.executable, "-c")
        self.lockstep(*limited, f"import os, time; {hold}; {fork}; time.sleep(0.3)")
        self.lockstep(*limited, f"import os, time; {fork}; {hold}; time.sleep(60)", status=123)


if __name__ == "__main__":
    unittest.main()
