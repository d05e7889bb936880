"""Unmodified Make and CMake projects under `lockstep run`."""

import json
import unittest
from pathlib import Path

from harness import CommandTest


class Projects(CommandTest):
    def setUp(self):
        super().setUp()
        self.copy("projects/sources")

    def profiled(self, *command):
        result = self.lockstep("profile", "--json", "profile.json", *command)
        (kernel,) = json.loads((self.folder / "profile.json").read_text())["kernels"]
        self.assertEqual(kernel["launches"], 1)
        self.assertTrue(any(line["line"] for line in kernel["lines"]))
        return result.stdout

    def test_make(self):
        self.copy("projects/make")
        toolkit = Path(self.toolkit_nvcc()).parent.parent
        result, summary = self.summarized("make", "test", f"CUDA={toolkit}")
        self.assertIn("sum 385", result.stdout)
        self.assertIn("cannot build for sm_60", result.stderr)
        self.assertEqual(summary["launches"], 1)
        self.assertEqual(self.execute("./app").stdout, "sum 385\n")
        self.assertIn("sum 385", self.profiled("make", "test", f"CUDA={toolkit}"))

    def test_cmake(self):
        self.copy("projects/cmake")
        self.lockstep("run", "cmake", "-S", ".", "-B", "build")
        self.lockstep("run", "cmake", "--build", "build")
        result, summary = self.summarized("--require-launch", "ctest", "--test-dir", "build")
        self.assertIn("100% tests passed", result.stdout)
        self.assertEqual(summary["launches"], 1)
        checked = self.lockstep("check", "--require-launch", "ctest", "--test-dir", "build")
        self.assertIn("100% tests passed", checked.stdout)
        self.assertIn("100% tests passed", self.profiled("ctest", "--test-dir", "build"))

    def test_other_links_are_untouched(self):
        self.write("plain.c", "int main(void) { return 0; }")
        self.execute("cc", "plain.c", "-o", "outside")
        self.lockstep("run", "cc", "plain.c", "-o", "inside")
        self.assertEqual((self.folder / "inside").read_bytes(), (self.folder / "outside").read_bytes())


if __name__ == "__main__":
    unittest.main()
