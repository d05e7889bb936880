"""--help, the man page and the completions, which all come from one table; and the docs, which must keep up with it."""

import re
import shutil
import unittest

from harness import ROOT, CommandTest


class Manual(CommandTest):
    def table(self):
        names = re.findall(r"^COMMAND\((\w+)\)", (ROOT / "src/cli/commands.def").read_text(), re.M)
        self.assertIn("run", names)
        return {name: re.findall(r"^  (?:-\w, )?(--[\w-]+)", self.lockstep(name, "-h").stdout, re.M) for name in names}

    def test_the_man_page_has_every_option(self):
        page = self.lockstep("manual").stdout
        sections = dict(re.findall(r"^\.SS lockstep (\w+)\n(.*?)(?=^\.S)", page.replace("\\-", "-"), re.M | re.S))
        for name, options in self.table().items():
            self.assertEqual(re.findall(r"^\.TP\n.*?(--[\w-]+)", sections[name], re.M), options)
        if shutil.which("groff"):
            self.assertEqual(self.execute("groff", "-man", "-ww", "-z", stdin=page).stderr, "")

    def test_the_docs_have_every_option(self):
        docs = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
        for name, options in self.table().items():
            self.assertEqual([word for word in (f"lockstep {name}", *options) if word not in docs], [], name)

    def offers(self, *words):
        script = 'source <("$0" completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))\n'
        script += '_lockstep lockstep "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
        return self.lockstep("run", "bash", "-c", script, "lockstep", "lockstep", *words).stdout.split()

    def test_bash_completes(self):
        table = self.table()
        self.assertEqual(self.offers(""), list(table))
        for name, options in table.items():
            self.assertEqual(self.offers(name, "--"), ["--help", *options])
        self.assertEqual(self.offers("run", "--on", ""), ["auto", "cpu", "gpu"])
        self.assertEqual(self.offers("info", "--on", "=", "c"), ["cpu"])
        self.assertEqual(self.offers("check", "--gpu", "h"), ["h100", "h200"])
        self.assertEqual(self.offers("completion", "z"), ["zsh"])
        self.assertEqual(self.offers("run", "--summary", ""), [], "so that the shell offers files")

    def test_other_shells_get_every_option(self):
        zsh, fish = (self.lockstep("completion", shell).stdout for shell in ("zsh", "fish"))
        for name, options in self.table().items():
            self.assertIn(f"{name}:*:-*) offered='{' '.join(['--help', *options])}'", zsh)
            self.assertEqual(re.findall(rf"from {name}' -l ([\w-]+)", fish), [option[2:] for option in options])
        self.assertIn("bash, zsh or fish", self.lockstep("completion", "csh", status=125).stderr)


if __name__ == "__main__":
    unittest.main()
