"""The grading recipe of docs/teaching.md."""

import os
import shutil
import unittest
from pathlib import Path

from harness import LOCKSTEP, ROOT, CommandTest, require

KERNEL = "#include <stdio.h>\n__global__ void k() { %s }\nint main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }"


class Grading(CommandTest):
    def test_table(self):
        self.write("expected.txt", "42\r\n")
        self.write("week 1/right.cu", KERNEL % 'printf("42\\n");')
        self.write("week 1/wrong.cu", KERNEL % 'printf("41\\n");')
        self.write("week 1/broken.cu", KERNEL % "oops")
        self.write("week 1/host only.cu", '#include <stdio.h>\nint main() { puts("42"); }')
        self.write("week 1/$odd\tname.cu", "")
        (self.folder / "week 1/lost.cu").symlink_to("nowhere")
        path = f"{Path(LOCKSTEP).parent}:{os.environ['PATH']}"
        table = self.execute(ROOT / "examples/grade.sh", "week 1", "expected.txt", PATH=path).stdout
        self.assertCountEqual(
            [row.split("\t")[:4] for row in table.splitlines()],
            [
                ["submission", "outcome", "output", "launches"],
                ["right", "ok", "right", "1"],
                ["wrong", "ok", "wrong", "1"],
                ["broken", "compile-error", "wrong", "0"],
                ["host only", "no-launch", "right", "0"],
                ["$odd\\tname", "compile-error", "wrong", "0"],
                ["lost", "refused", "wrong", ""],
            ],
        )


if __name__ == "__main__":
    require(shutil.which("jq"), "jq is missing; `scripts/setup test` installs it")
    unittest.main()
