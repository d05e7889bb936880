"""The times that a program's own events give under `lockstep profile`, against those that they gave on the cards."""

import collections
import csv
import itertools
import statistics
import unittest

from profiled import HERE, PROGRAMS, ProfileTest


def read_times(lines, column):
    return {row[0]: float(row[column]) for row in csv.reader(lines, delimiter="\t")}


class Timeline(ProfileTest):
    def test_events_agree_with_the_card(self):
        for path in sorted(HERE.glob("recorded/*-timeline.tsv")):
            model = path.name.split("-")[0]
            result = self.lockstep("profile", "--gpu", model, "--trace", "p.trace", PROGRAMS / "timeline", 5)
            # The model includes the host's own time between calls, so the least is the run that was not interrupted.
            predicted, measured = (
                read_times(result.stdout.splitlines(), 2),
                read_times(path.read_text().splitlines(), 1),
            )
            self.assertEqual(list(predicted), list(measured))
            errors = {name: predicted[name] / measured[name] - 1 for name in measured}
            for name, error in errors.items():
                print(f"{model} {name:24} {measured[name]:9.1f} us, predicted {predicted[name]:9.1f} {error:+7.1%}")
            mean = statistics.mean(map(abs, errors.values()))
            print(f"{model}: mean error {mean:.1%}, worst {max(errors.values(), key=abs):+.1%}")
            self.assertLess(mean, 0.18)
            self.assertLess(max(map(abs, errors.values())), 0.5)
        self.check_trace(self.read("p.trace")["traceEvents"])

    def check_trace(self, events):
        """Perfetto drops a slice that partly overlaps another on its track."""
        tracks = collections.defaultdict(list)
        for event in events:
            if event["ph"] == "X":
                start = round(1000 * event["ts"])
                tracks[event["pid"], event["tid"]].append((start, start + round(1000 * event["dur"])))
        named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
        self.assertEqual(set(tracks), named)
        self.assertGreaterEqual(len(tracks), 6)  # the host, the default stream and four others
        for slices in tracks.values():
            self.assertTrue(all(end <= start for (_, end), (start, _) in itertools.pairwise(slices)))
        self.assertLess({"scale", "chain", "copy in", "copy out", "memset"}, {event["name"] for event in events})


if __name__ == "__main__":
    unittest.main()
