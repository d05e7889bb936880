"""Open MPI jobs, with every rank on this machine and talking through shared memory."""

import json
import shutil
import unittest

from harness import LOCKSTEP, ROOT, CommandTest, require

MPIRUN = ("mpirun", "--allow-run-as-root", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo")


class Mpi(CommandTest):
    def test_halo_exchange(self):
        self.lockstep("cc", "-ccbin", "mpicxx", ROOT / "examples/mpi/halo_exchange.cu", "-o", "halo_exchange")
        result, summary = self.summarized(*MPIRUN, "-n", "4", "./halo_exchange")
        self.assertIn("halo exchange: passed", result.stdout)
        for rank in range(4):
            self.assertIn(f"rank {rank} uses device {rank}", result.stdout)
        self.assertEqual(summary["launches"], 4 * 20)
        self.lockstep("profile", "--json", "profile.json", *MPIRUN, "-n", "2", "./halo_exchange")
        report = json.loads((self.folder / "profile.json").read_text())
        self.assertEqual(
            ([process["rank"] for process in report["processes"]], len(report["launches"])), ([0, 1], 2 * 20)
        )

    def test_each_rank_keeps_its_own_summary(self):
        per_rank = (LOCKSTEP, "run", "--summary", "s.json", "true")
        self.lockstep("run", *MPIRUN, "-n", "2", *per_rank)
        outcomes = {path.name: json.loads(path.read_text())["outcome"] for path in self.folder.glob("*.json")}
        self.assertEqual(outcomes, {"s.rank0.json": "ok", "s.rank1.json": "ok"})


if __name__ == "__main__":
    require(shutil.which("mpirun"), "Open MPI is missing; `scripts/setup test` installs it")
    unittest.main()
