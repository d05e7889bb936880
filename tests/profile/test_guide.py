"""Each fix in docs/guide.md moves the counter that the guide says it moves. Counts follow from the indexing."""

import json
import re
import subprocess
import tempfile
import unittest
from functools import cache
from pathlib import Path

from accuracy import HERE, LOCKSTEP

ROOT = HERE.parent.parent


@cache
def report(example, version):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "profile.json"
        command = [LOCKSTEP, "profile", "--cold", "--json", path, ROOT / f"examples/guide/{example}.cu", version]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0 and ": passed" in result.stdout, result.stdout + result.stderr
        return json.loads(path.read_text()) | {"output": result.stdout}


def kernel(example, version):
    return report(example, version)["profiles"][-1]


class Guide(unittest.TestCase):
    def fixed(self, example, gain):
        """The kernel before and after a fix that must make it `gain` times faster."""
        before, after = kernel(example, "before"), kernel(example, "after")
        self.assertGreater(before["time_us"], gain * after["time_us"])
        return before, after

    def assert_advice_goes(self, example, kind):
        kinds = [{item["kind"] for item in report(example, version)["advice"]} for version in ("before", "after")]
        self.assertIn(kind, kinds[0] - kinds[1])

    def test_throughput(self):
        before, after = self.fixed("throughput", 100)
        self.assertEqual((before["active_lanes"], after["active_lanes"]), (1, 32))

    def test_divergence(self):
        before, after = self.fixed("divergence", 1.4)
        self.assertAlmostEqual(before["active_lanes"], 16, delta=1)
        self.assertEqual(before["divergent_branches"], 2**18 // 32)
        for together in (after, kernel("divergence", "short")):
            self.assertEqual((together["active_lanes"], together["divergent_branches"]), (32, 0))

    def test_latency_hiding(self):
        before, after = self.fixed("latency_hiding", 1.3)
        self.assertEqual((before["occupancy"], after["occupancy"]), (0.5, 1))
        self.assertIn("shared", before["occupancy_limit"])
        self.assertGreater(after["latency_hidden"], before["latency_hidden"])

    def test_coalescing(self):
        for each, sectors in zip(self.fixed("coalescing", 3), (32, 4), strict=True):
            self.assertEqual(each["global_load_sectors"], sectors * each["global_load_requests"])
            self.assertEqual(each["global_store_sectors"], sectors * each["global_store_requests"])
        self.assert_advice_goes("coalescing", "coalesce")

    def test_shared_memory(self):
        before, after = self.fixed("shared_memory", 1.1)
        self.assertEqual(before["global_load_requests"], 16 * after["global_load_requests"])

    def test_bank_conflicts(self):
        for each, wavefronts in zip(self.fixed("bank_conflicts", 1.5), (32, 1), strict=True):
            self.assertEqual(each["shared_load_wavefronts"], wavefronts * each["shared_load_requests"])
        self.assert_advice_goes("bank_conflicts", "pad")

    def test_constant_memory(self):
        before, after = self.fixed("constant_memory", 1.1)
        staggered = kernel("constant_memory", "staggered")
        self.assertEqual(before["global_load_requests"], 2 * after["global_load_requests"])
        self.assertEqual((after["constant_replays"], staggered["constant_replays"]), (0, 31 * 2**20))
        self.assertGreater(staggered["time_us"], 5 * after["time_us"])

    def test_tensor_cores(self):
        before, after = self.fixed("tensor_cores", 2)
        self.assertEqual((before["flops"]["fp32"], before["flops"]["tensor"]), (2 * 512**3, 0))
        self.assertEqual((after["flops"]["fp32"], after["flops"]["tensor"]), (0, 2 * 512**3))

    def test_transfers(self):
        before, after = (report("transfers", version)["predicted"] for version in ("before", "after"))
        self.assertEqual((before["bytes_in"], after["bytes_in"]), (80 << 20, 4 << 20))
        self.assert_advice_goes("transfers", "keep_on_device")

    def test_overlap(self):
        outputs = (report("overlap", version)["output"] for version in ("before", "pinned", "after"))
        before, pinned, after = (float(re.search(r"([\d.]+) ms", output)[1]) for output in outputs)
        self.assertGreater(before, 2 * pinned)
        self.assertGreater(pinned, 1.2 * after)
        self.assert_advice_goes("overlap", "pin")


if __name__ == "__main__":
    unittest.main()
