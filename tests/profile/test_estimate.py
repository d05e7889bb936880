"""`lockstep estimate`."""

import unittest
from pathlib import Path

from profiled import LOCKSTEP, ProfileTest


class Estimate(ProfileTest):
    def estimate(self, *arguments, **options):
        result = self.lockstep("estimate", "--json", "e.json", *arguments, **options)
        return result, self.read("e.json")

    def test_copies_agree_with_the_card(self):
        """An H100 took 127 ms and 62 ms for a GiB of pageable memory, and 19.5 ms either way for pinned."""
        _, report = self.estimate("--in", "1G", "--out", "1GiB", "--cpu-time", "1")
        for kind, way, measured in ("pageable", "in", 127), ("pageable", "out", 62), ("pinned", "in", 19.5):
            self.assertAlmostEqual(report[kind][f"copy_{way}_us"] / 1000 / measured, 1, delta=0.3)

    def test_the_three_answers(self):
        for time, answer, words in (
            ("2ms", "no", "cannot pay: even with no start-up"),
            ("100ms", "only_without_startup", "4 such jobs"),
            ("10", "yes", "can pay"),
        ):
            result, report = self.estimate("--in", "128M", "--out", "64M", "--cpu-time", time)
            self.assertEqual((report["verdict"]["can_pay"], result.stdout), (answer, ""))
            self.assertIn(words, result.stderr)

    def test_a_command_is_timed_and_keeps_its_output_and_status(self):
        result, report = self.estimate("--in", "1K", "--out", "0", "sh", "-c", "sleep 0.2; echo --in")
        self.assertEqual((result.stdout, report["pinned"]["copy_out_us"]), ("--in\n", 0))
        self.assertGreater(report["cpu_us"], 200_000)
        self.lockstep("estimate", "--in", "1K", "--out", "1K", "sh", "-c", "exit 7", status=7)

    def test_a_gpu_is_measured(self):
        """Our own driver stands in for NVIDIA's."""
        gpu = {"LOCKSTEP_ON": "auto", "LOCKSTEP_GPU_DRIVER": str(Path(LOCKSTEP).parent.parent / "lib/cpu/libcuda.so.1")}
        _, report = self.estimate("--in", "8M", "--out", "4", "--cpu-time", "1", **gpu)
        self.assertIn("lockstep", report["measured_on"])
        self.assertGreater(report["pageable"]["copy_in_us"], report["pageable"]["copy_out_us"])
        self.assertIsNone(self.estimate("--in", "8M", "--out", "4", "--cpu-time", "1")[1]["measured_on"])

    def test_notices(self):
        self.write("mine.json", '{"version": 1, "base": "h100", "name": "Mine"}')
        result, _ = self.estimate("--gpu", "mine.json", "--in", "1T", "--out", "1", "--cpu-time", "1h")
        self.assertIn("Mine (not validated)", result.stderr)
        self.assertIn("in pieces", result.stderr)

    def test_mistakes(self):
        for arguments, words in (
            ("--in 1M --cpu-time 1", "--out"),
            ("--in 1M --out 1M", "--cpu-time or a command"),
            ("--in 1M --out 1M --cpu-time 1 true", "not both"),
            ("--in lots --out 1M --cpu-time 1", "`lots`"),
            ("--in -1M --out 1M --cpu-time 1", "`-1M`"),
            ("--in 1M --out 1M --cpu-time nan", "`nan`"),
            ("--in 1M --out 1M --fast true", "`--fast`"),
        ):
            self.assertIn(words, self.lockstep("estimate", *arguments.split(), status=125).stderr)


if __name__ == "__main__":
    unittest.main()
