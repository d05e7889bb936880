"""The command line, and what passes between the user and the program."""

import json
import os
import pty
import signal
import subprocess
import unittest

from harness import LOCKSTEP, CommandTest


class Help(CommandTest):
    def test_version(self):
        self.assertRegex(self.lockstep("--version").stdout, r"^lockstep \d+\.\d+\.\d+\n$")

    def test_each_listed_command_has_help(self):
        listing = self.lockstep("--help").stdout
        for command in ("run", "cc", "info"):
            self.assertIn(f"\n  {command} ", listing)
            self.assertIn(f"Usage: lockstep {command}", self.lockstep(command, "--help").stdout)
            self.assertIn(f"Usage: lockstep {command}", self.lockstep("help", command).stdout)

    def test_mistakes_are_named(self):
        mistakes = {
            "rnu": "`rnu` is not a command",
            "a.cu": "lockstep run a.cu",
            "cc": "needs a file",
            "info extra": "`extra`",
            "info --gpu no-such-model": "no-such-model",
            "run": "needs a .cu file or a command",
            "run absent.cu": "absent.cu: No such file",
            "run --colour true": "no option `--colour`",
            "run --on tpu true": "`tpu`",
            "run --gpu no-such-model true": "no-such-model",
            "run --timeout": "--timeout needs a value",
            "run --timeout soon true": "`soon`",
            "run --timeout -1 true": "`-1`",
            "run --memory 512 true": "`512`",
            "run --seed 1.5 true": "`1.5`",
            "run --summary absent/s.json true": "absent/s.json",
        }
        for arguments, message in mistakes.items():
            with self.subTest(arguments):
                result = self.lockstep(*arguments.split(), status=125)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_files_past_their_limits_are_refused_under_a_memory_cap(self):
        self.write("deep.json", "[" * 500_000)
        self.write("long.json", " " * (2 << 20))
        self.write("wide.txt", "leak a.cu\rrace\r".encode("utf-16"))
        files = {
            "info --gpu deep.json": "depth",
            "info --gpu long.json": "too large",
            "check --suppress /dev/zero true": "over the limit of 1024 KiB",
            "check --suppress . true": "Is a directory",
            "check --suppress wide.txt true": "wide.txt:2: ",
        }
        for arguments, message in files.items():
            with self.subTest(arguments):
                result = self.execute("sh", "-c", f'ulimit -d 65536; exec "$0" {arguments}', LOCKSTEP, status=125)
                self.assertIn(message, result.stderr)

    def test_info(self):
        output = self.lockstep("info", LOCKSTEP_DEVICES="2").stdout
        self.assertRegex(output, r"device 1 .*lockstep")
        self.assertIn("compute capability 9.0", output)
        self.assertRegex(output, r"nvcc .*release \d+")
        self.assertIn(str(self.folder / "cache"), output)


class Passing(CommandTest):
    def test_streams_arguments_and_status(self):
        script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 7'
        result = self.lockstep("run", "sh", "-c", script, "sh", "--timeout", "a b", "--", "", stdin="in ", status=7)
        self.assertEqual((result.stdout, result.stderr), ("in [--timeout][a b][--][]", "oops\n"))

    def test_settings_reach_grandchildren(self):
        result = self.lockstep("run", "--seed", "007", "--gpu", "h100", "sh", "-c", "sh -c env")
        self.assertLessEqual({"LOCKSTEP_SEED=7", "LOCKSTEP_GPU=h100"}, set(result.stdout.splitlines()))

    def test_model_file_survives_a_change_of_folder(self):
        self.write("small.json", '{"version": 1, "base": "h100", "name": "Small"}')
        result = self.lockstep("run", "--gpu", "small.json", "sh", "-c", "cd / && lockstep info")
        self.assertIn("lockstep Small", result.stdout)

    def test_missing_command(self):
        self.write("app", "")
        self.assertIn("./app", self.lockstep("run", "app", status=127).stderr)
        self.assertIn("Permission denied", self.lockstep("run", "./app", status=126).stderr)

    def test_death_by_signal(self):
        _, summary = self.summarized("sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
        self.assertEqual((summary["outcome"], summary["signal"], summary["program_status"]), ("crash", 15, None))

    def test_signals_are_forwarded(self):
        script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done"
        command = [LOCKSTEP, "run", "sh", "-c", script]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self.environment) as run:
            run.stdout.readline()
            run.terminate()
            self.assertEqual(run.wait(60), 9)

    def test_ctrl_c_at_a_terminal_ends_everything_and_keeps_the_reports(self):
        (self.folder / "tmp").mkdir()
        command = [LOCKSTEP, "check", "--json", "found.json", "sh", "-c", "echo ready; exec sleep 60"]
        child, terminal = pty.fork()
        if not child:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.chdir(self.folder)
            os.execve(LOCKSTEP, command, self.environment | {"TMPDIR": str(self.folder / "tmp")})
        self.addCleanup(os.close, terminal)
        self.assertIn(b"ready", os.read(terminal, 100))
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), -signal.SIGINT)
        self.assertEqual(json.loads((self.folder / "found.json").read_text())["findings"], [])
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_nothing_is_left_behind(self):
        (self.folder / "tmp").mkdir()
        self.lockstep("run", "true", TMPDIR=str(self.folder / "tmp"))
        self.assertEqual(os.listdir(self.folder / "tmp"), [])


if __name__ == "__main__":
    unittest.main()
