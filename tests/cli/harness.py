"""Runs the lockstep command in a scratch folder, with a cache of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
LOCKSTEP = os.environ.get("LOCKSTEP", str(ROOT / "build/bin/lockstep"))
SKIPPED = 77


def require(condition, advice):
    """Skips the whole file, visibly. Under CI nothing may be skipped."""
    if not condition:
        print(advice)
        sys.exit(1 if os.environ.get("CI") else SKIPPED)


class CommandTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="lockstep test ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("LOCKSTEP", "MAKE"))}
        self.environment = inherited | {"LOCKSTEP_ON": "cpu", "LOCKSTEP_CACHE": str(self.folder / "cache")}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def copy(self, name):
        """Brings a file of tests/cli, or the contents of a folder, into the scratch folder."""
        if (HERE / name).is_dir():
            shutil.copytree(HERE / name, self.folder, dirs_exist_ok=True)
        else:
            shutil.copy(HERE / name, self.folder)

    def execute(self, *command, status=0, stdin="", **settings):
        """Checks the exit status unless `status` is None. Keyword arguments in capitals are settings."""
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment | settings,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}\n{result.stdout}{result.stderr}")
        return result

    def lockstep(self, *arguments, **options):
        return self.execute(LOCKSTEP, *arguments, **options)

    def summarized(self, *arguments, **options):
        """`lockstep run`, and its summary."""
        result = self.lockstep("run", "--summary", "summary.json", *arguments, **options)
        return result, json.loads((self.folder / "summary.json").read_text())

    def toolkit_nvcc(self):
        return self.lockstep("run", "sh", "-c", "command -v nvcc").stdout.strip()
