"""What `lockstep profile` prints and writes, however the program ends."""

import itertools
import json
import os
import re
import signal
import subprocess
import unittest

from profiled import HABITS, HERE, LOCKSTEP, ROOT, ProfileTest

SOURCE = HERE / "programs/habits.cu"
MARKED_LINES = {
    kind: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    for kind in re.findall(r" @(\w+)", line)
}


class Launches(ProfileTest):
    def test_each_launch_has_an_entry_and_copies_have_none(self):
        _, report = self.profile("--cold", HABITS, "round_trips")
        self.assertEqual((report["version"], report["cold"]), (1, True))
        self.assertEqual([copy["kind"] for copy in report["copies"]], ["copy in", "copy out"] * 8)
        self.assertEqual(len(report["launches"]), 8)
        warps = (1 << 19) // 32
        for launch in report["launches"]:
            self.assertEqual((launch["kernel"], launch["grid"], launch["block"]), ("step", [2048, 1, 1], [256, 1, 1]))
            self.assertEqual((launch["global_load_requests"], launch["global_store_sectors"]), (warps, 4 * warps))
            self.assertEqual((launch["occupancy"], launch["active_lanes"]), (1, 32))
            self.assertAlmostEqual(report["profiles"][launch["profile"]]["time_us"], launch["time_us"], places=2)
        (kernel,) = report["kernels"]
        self.assertEqual(sum(line.get("global_load_requests", 0) for line in kernel["lines"]), 8 * warps)

    def test_effects_happen_once(self):
        result, report = self.habit("once")
        self.assertEqual(result.stdout, "ran 1\nfirst 1\n")
        self.assertGreater(report["launches"][0]["cpu_us"], 0)

    def test_kernels_that_kernels_and_graphs_launch(self):
        result, report = self.habit("children")
        self.assertEqual(result.stdout, "first 3\n")
        self.assertEqual([launch["kernel"] for launch in report["launches"]], ["parent"] + ["step"] * 3)
        self.assertIsNone(report["launches"][0]["cpu_us"])
        self.assertEqual(report["verdict"]["winner"], "unknown")
        self.assertIn("could not safely run twice", " ".join(result.stderr.split()))
        result, report = self.habit("graph_loop")
        self.assertEqual((result.stdout, len(report["launches"])), ("first 5\n", 5))

    def test_work_that_waits_for_the_host(self):
        for habit, launches in ("flag", 2), ("callback", 1):
            result, report = self.habit(habit, 1)
            self.assertEqual((result.stdout, len(report["launches"])), ("first 1\n", launches))

    def test_threads(self):
        result, report = self.habit("threads", 500)
        self.assertEqual((result.stdout, len(report["launches"])), ("first 500\n", 2000))

    def test_cublas_is_priced_but_is_no_launch(self):
        _, report = self.habit("blas")
        (kernel,) = report["kernels"]
        self.assertEqual((report["launches"], kernel["typical"]["flops"]), ([], {"fp32": 2 * 1024**3}))
        self.assertAlmostEqual(kernel["time_us"], 57, delta=15)  # as an H100 took
        self.assertGreater(kernel["cpu_us"], 0)

    def test_managed_memory_moves_when_each_side_uses_it(self):
        result, report = self.habit("managed")
        self.assertEqual(result.stdout, "first 8\n")
        moves = [(copy["kind"], copy["bytes"] >> 20) for copy in report["copies"]]
        self.assertEqual(moves, [("migrate in", 2), ("migrate out", 1), ("migrate in", 1), ("migrate out", 2)])

    def test_a_million_launches_take_bounded_memory(self):
        def run(count):
            command = (LOCKSTEP, "profile", "--json", "/dev/stdout", "--html", "p.html", HABITS, "abandon", str(count))
            with subprocess.Popen(
                command, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
            ) as process:
                entries = sum(b'"cpu_us":' in line and b'"profile":' in line for line in process.stdout)
                return entries, os.wait4(process.pid, 0)[2].ru_maxrss

        run(10)  # compiles the kernel
        (_, little_kib), (entries, much_kib) = run(1000), run(1_000_000)
        self.assertEqual(entries, 1_000_000)
        self.assertLess(much_kib, little_kib + 20_000)
        self.assertLess((self.folder / "p.html").stat().st_size, 2_000_000)


class Endings(ProfileTest):
    def test_launches_left_pending_count(self):
        self.assertEqual(len(self.habit("abandon", 50)[1]["launches"]), 50)
        self.assertEqual(len(self.habit("locks", 3000)[1]["launches"]), 3000)  # these run on other threads

    def test_a_crash(self):
        self.assertEqual(len(self.habit("crash", 50, status=-signal.SIGABRT)[1]["launches"]), 50)

    def test_the_time_limit(self):
        self.habit("many", 1)  # compiles the kernel
        self.assertEqual(len(self.profile("--timeout", "2", HABITS, "hang", 50, status=124)[1]["launches"]), 50)

    def test_launches_that_never_finish(self):
        for habit, count, finished, unfinished in ("fault", 3, 3, 1), ("flag", 0, 0, 2):
            result, report = self.habit(habit, count)
            self.assertEqual(len(report["launches"]), finished)
            self.assertEqual(report["predicted"]["unfinished_launches"], unfinished)
            self.assertIn("never finished", result.stderr)

    def test_no_work(self):
        result, report = self.profile("sh", "-c", f"'{HABITS}' query; exit 3", status=3)
        self.assertEqual((report["launches"], report["verdict"]["winner"]), ([], "unknown"))
        self.assertIn("nothing to profile", result.stderr)

    def test_several_processes(self):
        script = f"'{HABITS}' many 3 & '{HABITS}' many 4; wait; '{HABITS}' query; '{HABITS}' crash 5; true"
        _, report = self.profile("sh", "-c", script)
        counts = [len(list(group)) for _, group in itertools.groupby(each["process"] for each in report["launches"])]
        self.assertEqual((sorted(counts), len(report["processes"])), ([3, 4, 5], 3))
        self.assertEqual([kernel["launches"] for kernel in report["kernels"]], [12])

    def test_mistakes_cost_no_run(self):
        for options, words in (
            (("--on", "gpu"), "lockstep compare"),
            (("--gpu", "h9000"), "h9000"),
            (("--html", "missing/p.html"), "missing/p.html"),
        ):
            result = self.lockstep("profile", *options, HABITS, "once", status=125)
            self.assertEqual(result.stdout, "")
            self.assertIn(words, result.stderr)


class Verdicts(ProfileTest):
    def test_the_arithmetic(self):
        _, report = self.habit("compute")
        verdict, predicted = report["verdict"], report["predicted"]
        parts = ("startup", "allocation", "copy_in", "kernel", "copy_out", "rest")
        self.assertAlmostEqual(sum(predicted[f"{part}_us"] for part in parts), verdict["gpu_us"], places=1)
        self.assertAlmostEqual(verdict["cpu_us"], report["launches"][0]["cpu_us"], delta=0.1)
        self.assertEqual(verdict["winner"], "gpu" if verdict["gpu_us"] < verdict["cpu_us"] else "cpu")
        self.assertEqual(verdict["without_startup"]["winner"], "gpu")
        # At the tie, the GPU has added a launch and a wait to each further pass.
        passes = verdict["break_even_passes"]
        tie = verdict["gpu_us"] + (passes - 1) * (predicted["kernel_us"] + 8)
        self.assertAlmostEqual(passes * verdict["cpu_us"] / tie, 1, places=2)

    def test_the_programs_own_time_is_on_neither_side(self):
        (_, awake), (_, asleep) = self.habit("waits", 1), self.habit("sleep", 1)
        self.assertGreater(asleep["predicted"]["host_us"], 200_000)
        self.assertAlmostEqual(asleep["verdict"]["gpu_us"], awake["verdict"]["gpu_us"], delta=1)

    def test_advice_names_its_line(self):
        for habit, kinds in (
            ("strided", {"coalesce"}),
            ("round_trips", {"keep_on_device", "pin"}),
            ("one_trip", {"overlap"}),
            ("many", {"fewer_launches"}),
            ("waits", {"fewer_waits"}),
            ("small_copies", {"batch_copies"}),
            ("allocations", {"reuse_allocations"}),
            ("managed", {"prefetch"}),
        ):
            with self.subTest(habit):
                result, report = self.habit(habit, 500)
                gains = [advice["gain_us"] for advice in report["advice"]]
                self.assertEqual(gains, sorted(gains, reverse=True))
                found = {advice["kind"]: advice for advice in report["advice"]}
                for kind in kinds:
                    self.assertEqual((found[kind]["file"], found[kind]["line"]), (str(SOURCE), MARKED_LINES[kind]))
                    self.assertGreater(found[kind]["gain_us"], 0)
                    self.assertIn(f"habits.cu:{MARKED_LINES[kind]}: saves", result.stderr)

    def test_good_habits_get_no_advice(self):
        self.assertEqual(self.habit("stay")[1]["advice"], [])

    def test_one_screen(self):
        script = "; ".join(
            f"'{HABITS}' {habit} 50" for habit in ("round_trips", "managed", "strided", "compute", "waits")
        )
        lines = self.profile("sh", "-c", script)[0].stderr.replace(str(SOURCE.parent), "").splitlines()
        self.assertLessEqual(len(lines), 45)
        self.assertLessEqual(max(map(len, lines)), 100)

    def test_every_report_marks_a_model_that_is_not_validated(self):
        self.write("mine.json", json.dumps({"version": 1, "base": "h100", "name": "Mine"}))
        result, report = self.profile("--gpu", "mine.json", "--html", "p.html", "--trace", "p.trace", HABITS, "once")
        self.assertFalse(report["gpu"]["validated"])
        for text in result.stderr, (self.folder / "p.html").read_text(), (self.folder / "p.trace").read_text():
            self.assertRegex(text, "Mine.{2}not validated")
        self.assertNotIn("not validated", self.habit("once")[0].stderr)

    def test_the_documented_fields_are_the_written_ones(self):
        _, report = self.habit("round_trips")
        page = (ROOT / "docs/profile.md").read_text()
        for fields in report, report["verdict"], report["predicted"], report["advice"][0], report["launches"][0]:
            self.assertEqual([name for name in fields if f"`{name}`" not in page], [])


if __name__ == "__main__":
    unittest.main()
