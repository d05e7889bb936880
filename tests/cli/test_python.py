"""Python clients as their own packages ship them, with no setting but `lockstep run`."""

import json
import unittest

from harness import HERE, ROOT, CommandTest, require

PYTHON = ROOT / ".deps/python/bin/python"


class Clients(CommandTest):
    def test_each_client(self):
        scripts = sorted(HERE.glob("python/*.py"))
        self.assertTrue(scripts)
        for script in scripts:
            with self.subTest(script.name):
                # The clients keep caches of their own under the home folder.
                home = {"HOME": str(self.folder), "XDG_CACHE_HOME": str(self.folder)}
                result = self.lockstep("run", "--require-launch", PYTHON, script, **home)
                self.assertNotIn("lockstep:", result.stderr)

    def test_check_finds_an_overrun_in_a_numba_kernel(self):
        script = self.write(
            "overrun.py",
            "from numba import cuda\n"
            "@cuda.jit\n"
            "def fill(array):\n"
            "    array[cuda.threadIdx.x] = 1\n"
            "fill[1, 33](cuda.device_array(32))\n"
            "cuda.synchronize()\n",
        )
        result = self.lockstep("check", PYTHON, script, status=1)
        self.assertRegex(result.stderr, r"overrun.py:4: error: .* kernel `__main__::fill` \[out-of-bounds\]")
        self.assertRegex(result.stderr, r"note: thread \(32,0,0\).*\n.*overrun.py:5: note: it was allocated here")
        self.assertIn("1 finding in", result.stderr)

    def test_profile_counts_a_numba_kernel(self):
        script = self.write(
            "strided.py",
            "from numba import cuda\n"
            "@cuda.jit(lineinfo=True)\n"
            "def fill(array):\n"
            "    array[4 * cuda.threadIdx.x] = 1\n"
            "fill[1, 32](cuda.device_array(128))\n",
        )
        self.lockstep("profile", "--json", "profile.json", PYTHON, script)
        (kernel,) = json.loads((self.folder / "profile.json").read_text())["kernels"]
        stores = [
            (line["line"], line["global_store_sectors"]) for line in kernel["lines"] if "global_store_sectors" in line
        ]
        self.assertEqual(stores, [(4, 32)])

    def test_static_runtime_in_a_package_is_named(self):
        script = "from cuda.bindings import runtime; runtime.cudaMalloc(4)"
        result = self.lockstep("run", PYTHON, "-c", script, status=122)
        self.assertRegex(result.stderr, "Python extension cuda/bindings/.* static CUDA runtime")


if __name__ == "__main__":
    require(PYTHON.exists(), "the Python clients are missing; `scripts/setup python` installs them")
    unittest.main()
