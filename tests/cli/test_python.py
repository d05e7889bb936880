"""Python clients as their own packages ship them, with no setting but `lockstep run`."""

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

    def test_static_runtime_in_a_package_is_named(self):
        script = "from cuda.bindings import runtime; runtime.cudaMalloc(4)"
        result = self.lockstep("run", PYTHON, "-c", script, status=122)
        self.assertRegex(result.stderr, "Python extension cuda/bindings/.* static CUDA runtime")


if __name__ == "__main__":
    require(PYTHON.exists(), "the Python clients are missing; `scripts/setup python` installs them")
    unittest.main()
