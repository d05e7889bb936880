"""The caches: private, bounded, never stale, and no worse than absent when something goes wrong.

A script stands in for nvcc, and builds C. The programs are quick to build so, and the builds can be counted.
"""

import os
import shutil
import signal
import stat
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import LOCKSTEP, CommandTest

NVCC = """#!/bin/sh
[ "$1" != --list-gpu-arch ] || exit 0
echo >> builds
for word; do
    shift
    case $word in -arch=* | -lcublas) ;; *) set -- "$@" "$word" ;; esac
done
cc -isystem "$INCLUDE" "$@" && eval "$AFTER_BUILD"
"""

# Prints VALUE by way of a kernel, so that both caches are used.
PROGRAM = r"""
#include <cuda.h>
#include <stdio.h>
#include "lib/outer.h"
#define TEXT(x) #x
#define STORE(x) "st.u32 [%p], " TEXT(x) ";"
int main(void) {
    CUcontext context; CUmodule module; CUfunction kernel; int *cell;
    cuInit(0); cuCtxCreate(&context, 0, 0, 0); cuMemAllocHost((void **)&cell, 4);
    cuModuleLoadData(&module, ".version 8.0\n.target sm_90\n.address_size 64\n"
        ".visible .entry k(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p];" STORE(VALUE) "}");
    cuModuleGetFunction(&kernel, module, "k");
    cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&cell}, 0);
    return cuCtxSynchronize() || printf("%d", *cell) < 0;
}
"""
COMMAND = ("run", "-Iinclude", "main.c")


class Caches(CommandTest):
    def setUp(self):
        super().setUp()
        toolkit = Path(self.toolkit_nvcc()).resolve().parent.parent
        self.write("toolkit/bin/nvcc", NVCC).chmod(0o700)
        self.write("main.c", PROGRAM)
        self.write("lib/outer.h", '#include "value.h"')
        self.write("include/value.h", "#define VALUE 1")
        (self.folder / "tmp").mkdir()
        self.cache = self.folder / "cache"
        self.environment |= {
            "PATH": f"{self.folder}/toolkit/bin:{os.environ['PATH']}",
            "INCLUDE": str(toolkit / "include"),
            "TMPDIR": str(self.folder / "tmp"),
        }

    def builds(self):
        path = self.folder / "builds"
        count = len(path.read_text()) if path.exists() else 0
        path.unlink(missing_ok=True)
        return count

    def expect(self, value, builds, *flags, command=LOCKSTEP, **settings):
        result = self.execute(command, "run", *flags, *COMMAND[1:], **settings)
        self.assertEqual((result.stdout, result.stderr, self.builds()), (str(value), "", builds))
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def files(self, pattern="**/*"):
        return [path for path in self.cache.glob(pattern) if path.is_file()]

    def kernels(self):
        return len(self.files("code-*/*"))

    def test_private_whatever_the_umask(self):
        self.execute("sh", "-c", 'umask 0; exec "$@"', "sh", LOCKSTEP, *COMMAND)
        self.assertEqual(len(self.files()), 3)
        for path in (self.cache, *self.cache.rglob("*")):
            self.assertEqual(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), 0, path)

    def test_a_folder_that_others_can_write_is_not_trusted(self):
        self.expect(1, 1)
        for path in self.files():
            path.parent.chmod(0o777)
        result = self.lockstep(*COMMAND)
        self.assertEqual((result.stdout, self.builds()), ("1", 1))
        self.assertIn("another user can write", result.stderr)

    def test_each_change_is_seen(self):
        self.expect(1, 1)
        self.expect(1, 0)
        for value, header in enumerate(("include/value.h", "lib/value.h", "lib/outer.h"), start=2):
            self.write(header, f"#define VALUE {value}")
            self.expect(value, 1)
        self.assertEqual(self.kernels(), 4)
        changes = {
            "main.c": PROGRAM + "\n",
            "include/stdio.h": "#include_next <stdio.h>",
            "toolkit/bin/nvcc": NVCC + "\n",
            "toolkit/nvvm/bin/cicc": "upgraded alone",
            "toolkit/bin/gcc": "another host compiler",
        }
        for name, text in changes.items():
            with self.subTest(name):
                self.write(name, text)
                self.expect(4, 1)
        self.expect(4, 0)
        self.expect(4, 1, "-O1")
        self.expect(4, 1, NVCC_APPEND_FLAGS="-O1")
        for major in (8, 9):
            self.write(
                "gpu.json", f'{{"version": 1, "base": "h100", "attributes": {{"compute_capability_major": {major}}}}}'
            )
            self.expect(4, 1, "--gpu", "gpu.json")

    def test_a_hiding_header_is_seen_however_its_folder_is_spelt(self):
        self.write("first/other.h", "")
        for value, folder in enumerate(("./include", ".//include/", "include/"), start=2):
            flags = ("-Ifirst", f"-I{folder}")
            self.expect(1, 1, *flags)
            self.write("first/value.h", f"#define VALUE {value}")
            self.expect(value, 1, *flags)
            (self.folder / "first/value.h").unlink()

    def test_code_is_kept_for_each_kind_of_cpu(self):
        self.expect(1, 1, LOCKSTEP_VECTOR="sse")
        self.expect(1, 0, LOCKSTEP_VECTOR="avx2")
        self.assertEqual(self.kernels(), 2 if " avx2" in Path("/proc/cpuinfo").read_text() else 1)

    def test_another_version_shares_nothing(self):
        home, copy = Path(LOCKSTEP).resolve().parent.parent, self.folder / "copy"
        for folder in ("bin", "lib"):
            unneeded = shutil.ignore_patterns("slang", "*opencl*", "*render*", "libcublas*", "libcudart*")
            shutil.copytree(home / folder, copy / folder, symlinks=True, ignore=unneeded)
        self.expect(1, 1, command=copy / "bin/lockstep")
        for count, name in enumerate(("lib/cpu/libcuda.so.1", "lib/liblockstep-codegen.so"), start=2):
            data = bytearray((copy / name).read_bytes())
            data[data.index(b"\x03\0\0\0GNU\0") + 8] ^= 1  # the build id
            (copy / name).write_bytes(data)
            (copy / "bin/lockstep").touch()
            self.expect(1, 1, command=copy / "bin/lockstep")
            self.assertEqual(self.kernels(), count)

    def test_an_edit_during_the_build_is_not_lost(self):
        self.expect(1, 1, AFTER_BUILD="echo '#define VALUE 2' > include/value.h")
        self.expect(2, 1)

    def test_an_interrupted_build_leaves_nothing(self):
        self.execute("setsid", LOCKSTEP, *COMMAND, status=-signal.SIGTERM, AFTER_BUILD='touch "$TMPDIR/a"; kill 0')
        self.assertEqual(os.listdir(self.folder / "tmp"), [])

    def test_damage_is_mended(self):
        harms = {
            "emptied": lambda data: b"",
            "cut at a line": lambda data: data[: data.find(b"\n", len(data) // 2) + 1],
            "one bit": lambda data: data[:-3] + bytes([data[-3] ^ 1]) + data[-2:],
        }
        self.expect(1, 1)
        for name, harm in harms.items():
            for path in self.files():
                with self.subTest(name, file=path.name):
                    path.write_bytes(harm(path.read_bytes()))
                    self.expect(1, int("programs" in path.parts))
        self.expect(1, 0)

    @unittest.skipUnless(shutil.which("strace"), "needs strace")
    def test_a_kill_at_each_step_of_writing(self):
        """The nth rename of a process is the one that would have published an entry, whose draft stays behind."""
        for call, number in (("rename", 1), ("rename", 2), ("renameat", 1), ("writev", 1)):
            with self.subTest(call, number=number):
                shutil.rmtree(self.cache, ignore_errors=True)
                kill = f"inject={call}:signal=KILL:when={number}"
                self.execute(
                    "strace", "-f", "-o", os.devnull, "-e", call, "-e", kill, LOCKSTEP, *COMMAND, status=-signal.SIGKILL
                )
                self.builds()
                self.expect(1, int(call == "rename"))
                self.expect(1, 0)

    def test_a_full_or_read_only_disk(self):
        if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
            self.skipTest("needs mount namespaces")
        self.cache.mkdir()
        run = '"$@" && "$@"'
        disks = {
            f"mount -t tmpfs -o size=4k none cache && ! cp /bin/sh cache 2>/dev/null && {run}": 2,
            f"mount -t tmpfs -o nr_inodes=2 none cache && {run}": 2,
            f"mount -t tmpfs -o ro none cache && {run}": 2,
            f"mount -t tmpfs -o noexec none cache && {run}": 2,
            'mount -t tmpfs none cache && "$@" && mount -o remount,ro cache && "$@"': 1,
        }
        for script, builds in disks.items():
            with self.subTest(script):
                result = self.execute("unshare", "-rm", "sh", "-c", script, "sh", LOCKSTEP, *COMMAND)
                self.assertEqual((result.stdout, result.stderr, self.builds()), ("11", "", builds))

    def test_sixteen_at_once_build_once(self):
        with ThreadPoolExecutor(16) as pool:
            results = list(pool.map(lambda _: self.lockstep(*COMMAND), range(16)))
        self.assertEqual({(result.stdout, result.stderr) for result in results}, {("1", "")})
        self.assertEqual((self.builds(), len(self.files())), (1, 3))

    def test_the_least_recently_used_programs_go(self):
        def left_of(count, size, age):
            shutil.rmtree(self.cache, ignore_errors=True)
            for number in range(count):
                program = self.write(f"cache/programs/{number:032x}/program", "")
                os.truncate(program, size)
                os.utime(program.parent, (time.time() - age - number,) * 2)
            self.expect(1, 1)
            return sorted(int(path.name, 16) for path in self.cache.glob("programs/" + "0" * 20 + "*"))

        self.assertEqual(left_of(8, 100 << 20, 60), list(range(5)))
        self.assertEqual(left_of(1100, 1, 60), list(range(1023)))
        self.assertEqual(left_of(2, 1, 31 * 24 * 3600), [])


if __name__ == "__main__":
    unittest.main()
