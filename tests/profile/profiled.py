"""Runs `lockstep profile` on the programs of this folder."""

import json
import os
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "cli"))

from harness import LOCKSTEP, ROOT, CommandTest, require  # noqa: E402

__all__ = ["HABITS", "HERE", "LOCKSTEP", "PROGRAMS", "ROOT", "ProfileTest", "require"]

PROGRAMS = Path(os.environ.get("PROGRAMS", ROOT / "build/tests/profile"))
HABITS = PROGRAMS / "habits"


class ProfileTest(CommandTest):
    def setUp(self):
        super().setUp()
        cache = os.environ.get("LOCKSTEP_CACHE", str(PROGRAMS / "cache"))
        self.environment |= {"LOCKSTEP_CACHE": cache, "TMPDIR": str(self.folder)}

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def profile(self, *arguments, **options):
        """The result of the command, and its JSON."""
        result = self.lockstep("profile", "--json", "profile.json", *arguments, **options)
        self.assertEqual(list(self.folder.glob("lockstep-records-*")), [])
        return result, self.read("profile.json")

    def habit(self, *arguments, **options):
        return self.profile(HABITS, *arguments, **options)
