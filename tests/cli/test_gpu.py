"""--on and `lockstep compare`. The CPU driver stands in for NVIDIA's, through LOCKSTEP_GPU_DRIVER."""

import json
import os
import pty
import subprocess
import unittest
from pathlib import Path

from harness import LOCKSTEP, CommandTest

CPU_DRIVER = str(Path(LOCKSTEP).parent.parent / "lib/cpu/libcuda.so.1")
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Choosing(CommandTest):
    def stub_driver(self, version):
        self.write("driver.c", f"int cuDriverGetVersion(int *version) {{ *version = {version}; return 0; }}")
        self.execute("cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1")
        return str(self.folder / "libcuda.so.1")

    def said_to_terminal(self, *arguments, **settings):
        ours, theirs = pty.openpty()
        subprocess.run([LOCKSTEP, *arguments], env=self.environment | settings, stderr=theirs, check=True)
        os.write(theirs, b".")
        said = os.read(ours, 4096).decode()
        os.close(ours)
        os.close(theirs)
        return said

    def test_without_a_gpu_nothing_runs(self):
        for command, advice in (("run --on gpu", "--on cpu"), ("compare", "lockstep profile")):
            result = self.lockstep(*command.split(), "echo", "ran", status=125, **NO_GPU)
            self.assertIn("no NVIDIA GPU", result.stderr)
            self.assertIn(advice, result.stderr)
            self.assertEqual(result.stdout, "")

    def test_an_old_driver_is_named_or_passed_over(self):
        old = self.stub_driver(11080)
        result = self.lockstep("run", "--on", "gpu", "true", status=125, LOCKSTEP_GPU_DRIVER=old)
        self.assertRegex(result.stderr, "too old.*CUDA 11.8")
        result = self.lockstep("run", "--on", "auto", "printenv", "LOCKSTEP_ON", LOCKSTEP_GPU_DRIVER=old)
        self.assertEqual((result.stdout, result.stderr), ("cpu\n", ""))

    def test_auto_tells_a_terminal_its_choice(self):
        automatic = ("run", "--on", "auto", "true")
        self.assertIn("running on the CPU", self.said_to_terminal(*automatic, **NO_GPU))
        self.assertRegex(self.said_to_terminal(*automatic, LOCKSTEP_GPU_DRIVER=CPU_DRIVER), "on the GPU .*H100")
        self.assertEqual(self.said_to_terminal("run", "--on", "cpu", "true"), ".")

    def test_on_a_gpu_our_driver_is_passed_over_and_nvidias_runtime_is_noticed(self):
        driver = self.stub_driver(13000)
        self.write(
            "program.c",
            """#include <dlfcn.h>
            #include <stdio.h>
            int main(void) {
                void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
                return printf("%s %d", NAME, !!dlsym(driver, "cuInit")) < 0;
            }""",
        )
        run_path = f"-Wl,-rpath,{Path(CPU_DRIVER).parent}:{self.folder}"
        for name, is_static in (("plain", False), ("/cudart.shm.", True)):
            self.execute("cc", "program.c", f'-DNAME="{name}"', run_path, "-o", "program")
            result = self.lockstep("run", "--on", "gpu", "./program", LOCKSTEP_GPU_DRIVER=driver, LD_LIBRARY_PATH="")
            self.assertEqual(result.stdout, f"{name} 0")
            self.assertEqual("./program contains NVIDIA's own CUDA runtime" in result.stderr, is_static)


class Comparing(CommandTest):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "temporary"
        self.temporary.mkdir()
        self.environment |= {"LOCKSTEP_GPU_DRIVER": CPU_DRIVER, "TMPDIR": str(self.temporary)}

    def tearDown(self):
        self.assertEqual(list(self.temporary.iterdir()), [])

    def compare(self, *arguments, **options):
        result = self.lockstep("compare", "--json", "report.json", *arguments, stdin="3\n", **options)
        return result, json.loads((self.folder / "report.json").read_text())

    def test_times_and_data(self):
        self.copy("programs/two_devices.cu")
        result, report = self.compare("--html", "report.html", "two_devices.cu")
        self.assertEqual(result.stdout, "6\n6\n")
        self.assertRegex(result.stderr, "CPU measured +GPU measured +GPU predicted")
        self.assertRegex(result.stderr, "The [CG]PU wins")
        self.assertEqual(
            report["data"], {"agreed": True, "verdict": "identical", "copies": 2, "first_difference": None}
        )
        self.assertIn("scale", (self.folder / "report.html").read_text())
        for column in ("measured", "measured_on_cpu", "predicted"):
            for part in ("startup_us", "copy_in_us", "kernel_us", "copy_out_us"):
                self.assertTrue(0 < report[column][part] < report[column]["program_us"], (column, part))

        _, report = self.compare("two_devices.cu", "rounding")
        self.assertEqual((report["data"]["agreed"], report["data"]["verdict"]), (True, "rounding"))
        _, report = self.compare("--tolerance", "0", "two_devices.cu", "rounding")
        self.assertEqual(report["data"]["verdict"], "different")

        result, report = self.compare("two_devices.cu", "fault")
        said = " ".join(result.stderr.split())
        self.assertIn("first in copy 2 of 2 (16384 bytes, at two_devices.cu:29, after kernel `scale`)", said)
        self.assertIn("element 100 is 9 on the CPU and 6 on the GPU", said)
        self.assertEqual((report["data"]["agreed"], report["data"]["first_difference"]["offset"]), (False, 400))
        self.assertNotIn("differed too", said)

        result, report = self.compare("two_devices.cu", "input")
        self.assertIn("differed too", " ".join(result.stderr.split()))
        self.assertEqual([report["data"]["first_difference"][key] for key in ("copy", "inputs_differed")], [1, True])

        _, report = self.compare("two_devices.cu", "extra", status=7)
        difference = report["data"]["first_difference"]
        self.assertEqual((difference["copy"], difference["cpu_bytes"], difference["gpu_bytes"]), (3, 4, 0))
        self.assertEqual(report["exit_status"], {"cpu": 7, "gpu": 0})

    def test_both_runs_get_the_same_input(self):
        compare = f"'{LOCKSTEP}' compare"
        self.write("lines", "skipped\none\ntwo\n")
        cases = {
            f"(read -r first; {compare} cat) < lines": "one\ntwo\n" * 2,
            f"seq 100000 | {compare} tail -n 1": "100000\n" * 2,
            f"seq 999999999 | {compare} head -n 1": "1\n" * 2,
            f"seq 100000 | {compare} sh -c 'test $LOCKSTEP_ON = gpu || wc -l'": "100000\n",
            f"{compare} echo closed <&-": "closed\n" * 2,
        }
        for command, output in cases.items():
            self.assertEqual(self.execute("sh", "-c", command).stdout, output, command)

    def test_input_that_never_comes_is_not_waited_for(self):
        reader, writer = os.pipe()
        subprocess.run([LOCKSTEP, "compare", "true"], env=self.environment, stdin=reader, timeout=60, check=True)
        os.close(reader)
        os.close(writer)

    def test_a_run_that_is_stopped_is_the_last(self):
        result = self.lockstep("compare", "--timeout", "100ms", "sh", "-c", "echo ran; sleep 60", status=124)
        self.assertEqual(result.stdout, "ran\n")


if __name__ == "__main__":
    unittest.main()
