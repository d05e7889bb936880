"""Counters that the corpus does not record, against sums worked out from programs/counted.cu."""

import unittest

from profiled import PROGRAMS, ProfileTest


class Counters(ProfileTest):
    def setUp(self):
        super().setUp()
        self.result, self.report = self.profile(PROGRAMS / "counted")

    def launches(self, kernel):
        profiles = self.report["profiles"]
        return [profiles[each["profile"]] | each for each in self.report["launches"] if each["kernel"] == kernel]

    def expect(self, launch, **counters):
        self.assertEqual({name: launch[name] for name in counters}, counters)

    def test_a_generic_pointer_counts_where_it_points(self):
        in_global, in_shared = self.launches("generic")
        self.expect(in_global, global_store_sectors=32 + 4, global_load_sectors=8, shared_store_requests=0)
        self.expect(in_shared, global_store_sectors=4, shared_store_wavefronts=32, shared_load_conflicts=1, barriers=1)

    def test_constants_local_memory_and_atomics(self):
        self.expect(self.launches("indexed_constant")[0], constant_requests=1, constant_replays=7)
        self.expect(self.launches("local_array")[0], local_requests=2, local_sectors=4 + 32)
        self.expect(self.launches("contended")[0], atomic_requests=1, atomic_conflicts=7)

    def test_lanes_leave_a_loop_in_four_groups(self):
        launch = self.launches("staircase")[0]
        self.expect(launch, branches=4, divergent_branches=3)
        self.assertEqual(launch["flops"]["fp32"], 2 * (32 + 24 + 16 + 8))

    def test_a_habit_is_counted_again_when_what_steers_it_changes(self):
        for kernel in ("by_parameter", "by_index", "by_constant", "by_guard", "by_choice"):
            with self.subTest(kernel):
                self.assertEqual([launch["global_store_sectors"] for launch in self.launches(kernel)], [4] * 8 + [32])

    def test_updates_happen_once_in_every_kind_of_memory(self):
        self.assertEqual(self.result.stdout, "320 320 20\n" * 3)
        launches = self.launches("add_one")
        self.assertTrue(all(launch["cpu_us"] > 0 for launch in launches))
        self.assertEqual([launch["host_bytes"] > 0 for launch in launches], [False] * 40 + [True] * 20)


class Families(ProfileTest):
    def test_blocks_that_are_not_run_are_counted_exactly(self):
        result, report = self.profile(PROGRAMS / "families")
        counted = [
            "{kernel} {global_store_requests} {global_store_sectors}".format(**each) for each in report["launches"]
        ]
        self.assertEqual(counted, result.stdout.splitlines())
        self.assertEqual(len(counted), 84)


if __name__ == "__main__":
    unittest.main()
