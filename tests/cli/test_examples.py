"""Every example checks its own result against the host's."""

import unittest

from harness import ROOT, CommandTest


class Examples(CommandTest):
    def test_each_passes(self):
        examples = sorted(ROOT.glob("examples/*.cu"))
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example.name):
                result = self.lockstep("run", "--require-launch", "-Xcompiler=-Wall,-Wextra", example)
                self.assertIn(": passed", result.stdout)
                self.assertEqual(result.stderr, "")


if __name__ == "__main__":
    unittest.main()
