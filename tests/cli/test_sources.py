"""`lockstep run FILE.cu`: building, and knowing when to build again."""

import json
import os
import re
import unittest
from pathlib import Path

from harness import CommandTest

PROGRAM = """
#include <stdio.h>
#include "host.h"
#ifdef __CUDA_ARCH__
#include "device.h"
#endif
__global__ void show() {
#ifdef __CUDA_ARCH__
    printf("%d %d %d %d\\n", HOST, DEVICE, FLAG, __CUDA_ARCH__);
#endif
}
int main(int argc, char **argv) {
    show<<<1, 1>>>();
    cudaDeviceSynchronize();
    for (int i = 0; i < argc; i++) printf("[%s]", argv[i]);
}
"""


class Sources(CommandTest):
    def builds(self):
        return {path: path.stat().st_ino for path in self.folder.glob("cache/programs/*/program")}

    def test_rebuilds_exactly_when_an_input_changes(self):
        def values(flag=3):
            result = self.lockstep("run", f"-DFLAG={flag}", "-I", "my include", "src/main.cu", "-n", "5")
            self.assertEqual(result.stderr, "")
            line, arguments = result.stdout.split("\n")
            self.assertEqual(arguments, "[src/main][-n][5]")
            return line

        self.write("src/main.cu", PROGRAM)
        self.write("my include/host.h", "#define HOST 1")
        header = self.write("src/device.h", "#define DEVICE 2")
        self.assertEqual(values(), "1 2 3 900")
        first = self.builds()
        self.write("src/output.txt", "not an input")
        self.assertEqual(values(), "1 2 3 900")
        self.assertEqual(self.builds(), first)

        before = header.stat()
        header.write_text("#define DEVICE 5")
        os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(values(), "1 5 3 900", "a header that only the device pass reads, with its old time")
        self.write("src/host.h", "#define HOST 6")
        self.assertEqual(values(), "6 5 3 900", "a new header that hides the old one")
        self.assertEqual(values(flag=7), "6 5 7 900")

    def test_rebuilds_when_a_library_changes(self):
        self.write("main.cu", 'extern "C" int status(); int main() { return status(); }')
        for status in (3, 4):
            self.write("status.c", f"int status(void) {{ return {status}; }}")
            self.execute("sh", "-c", "cc -c status.c && ar rc libstatus.a status.o")
            self.lockstep("run", "main.cu", "-L.", "-lstatus", "--", status=status)

    def test_several_sources(self):
        self.copy("projects/sources")
        sources = ("main.cpp", "sum.cu", "square.cu")
        self.assertIn("hint: device code that spans files", self.lockstep("run", *sources, status=255).stderr)
        self.assertEqual(self.lockstep("run", "-rdc=true", *sources).stdout, "sum 385\n")

    def test_file_as_users_save_it_and_no_cache(self):
        text = '#include <stdio.h>\n// caf\xe9\n__global__ void k() { printf("hi\\n"); }\n'
        text += "int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }"
        self.write("week 1: é/it's #1.CU", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1"))
        result = self.lockstep("run", "week 1: é/it's #1.CU", LOCKSTEP_CACHE="/dev/null/cache")
        self.assertEqual(result.stdout, "hi\n")

    def test_paths_that_a_shell_would_read(self):
        odd = 'say 한글 %41 "hi", $(touch marker) `touch marker` \\'
        text = (
            '#include "near.h"\r\n#include "far.h"\r\n__global__ void k(int *p) { p[NEAR + FAR] = 1; } // <b>표시\r\n'
        )
        text += "int main() { int *p; cudaMalloc(&p, 4); k<<<1, 1>>>(p); return cudaFree(p); }"
        self.write(f"{odd}/{odd}.cu", text.encode("cp949"))
        self.write(f"{odd}/near.h", "#define NEAR 1")
        self.write(f"{odd} headers/far.h", "#define FAR 2")
        self.lockstep("cc", "-c", f"-I{odd} headers", f"{odd}/{odd}.cu", "-o", f"{odd}/{odd}.o")
        result = self.lockstep("check", "--json", f"{odd}.json", f"{odd}/{odd}.o", status=1)
        (finding,) = json.loads((self.folder / f"{odd}.json").read_text())["findings"]
        self.assertEqual((finding["kind"], finding["line"]), ("out-of-bounds", 3))
        self.assertTrue(finding["file"].endswith(f"{odd}/{odd}.cu"), finding["file"])
        self.assertIn("p[NEAR + FAR] = 1; } // <b>", result.stderr)
        self.assertEqual(list(self.folder.rglob("marker")), [])

    def test_each_option_that_names_a_path(self):
        self.write("a.cpp", '#include "value.h"\n#include <system.h>\nVALUE SYSTEM FIRST')
        self.write("it's/value.h", "#define VALUE 1")
        self.write("plain/value.h", "#define VALUE 0")
        self.write("$system/system.h", "#define SYSTEM 2")
        self.write("o'first.h", "#define FIRST 3")
        for flags in (
            ("-Iit's", "-Iplain", "-isystem", "$system", "-include", "o'first.h", "-o", "$out"),
            ("--include-path=it's", "-I", "plain", "-isystem=$system", "--pre-include=o'first.h", "-o=$out"),
        ):
            self.lockstep("cc", "-E", "a.cpp", *flags, CPATH="plain")
            self.assertEqual(re.sub(r"#.*", "", (self.folder / "$out").read_text()).split(), ["1", "2", "3"])
            (self.folder / "$out").unlink()

    def test_a_report_never_replaces_code(self):
        for name, text in (("main.cu", "int main() {}"), ("app", "#!/bin/sh")):
            self.write(name, text).chmod(0o700)
            for command in (("check", "--json"), ("profile", "--html"), ("run", "--summary")):
                self.assertIn("not writing", self.lockstep(*command, name, "true", status=125).stderr)
                self.assertEqual((self.folder / name).read_text(), text)

    def test_profile_asks_each_release_of_ptxas_a_few_times(self):
        kernels = range(1, 11)
        text = "template <int N> __device__ void f(volatile int *p) { int x[N]; for (int &v : x) v = *p; "
        text += "for (int v : x) *p = v; }\n"
        text += "".join(f'extern "C" __global__ void k{n}(int *p) {{ f<{6 * n}>(p); }}\n' for n in kernels)
        launches = "".join(f"k{n}<<<1, 1>>>(p);" for n in kernels)
        self.write("a.cu", text + f"int main() {{ int *p; cudaMalloc(&p, 4); {launches} return cudaFree(p); }}")
        self.lockstep("cc", "-arch=compute_75", "--keep", "a.cu")
        ptxas = Path(self.toolkit_nvcc()).resolve().with_name("ptxas")
        log = self.execute(ptxas, "-v", "-arch=sm_90", "a.ptx").stderr
        used = {name: max(int(count), 16) for name, count in re.findall(r"(?s)function '(\w+).*?Used (\d+)", log)}
        for release in ("1", "2.0"):
            self.write("bin/ptxas", f'#!/bin/sh\necho >>asked{release}\nexec "{ptxas}" "$@"').chmod(0o700)
            self.lockstep("profile", "--json", "a.json", "./a.out", PATH=f"{self.folder}/bin:{os.environ['PATH']}")
            profiled = json.loads((self.folder / "a.json").read_text())["launches"]
            self.assertEqual({launch["kernel"]: launch["registers"] for launch in profiled}, used)
            self.assertLess(len((self.folder / f"asked{release}").read_text()), len(kernels))

    def test_compile_error_shows_nvccs_message_and_hints(self):
        self.write("slips.cu", "texture<float> t;\n__global__ void k(int) {}\nint main() { k<<6, 6>>(1); }\n")
        result, summary = self.summarized("slips.cu", status=None)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"(?s)slips.cu\(3\): error.*hint: a launch takes three.*hint: CUDA 12 removed")
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual((summary["outcome"], summary["program_status"]), ("compile-error", None))
        self.assertIn("slips.cu(1)", summary["compile_errors"][0])

    def test_book_code(self):
        self.copy("programs/book.cu")
        result = self.lockstep("run", "-arch", "sm_35", "book.cu")
        self.assertEqual(result.stdout, "496 31 1 0 1 0 15\n")
        self.assertRegex(result.stderr, r"^lockstep: .* sm_35; building for sm_\d+.*\nlockstep: .*has removed.*\n$")

    def test_nvrtc_cubin(self):
        self.copy("programs/nvrtc_cubin.cu")
        self.assertEqual(self.lockstep("run", "-lnvrtc", "nvrtc_cubin.cu").stdout, "42\n")


if __name__ == "__main__":
    unittest.main()
