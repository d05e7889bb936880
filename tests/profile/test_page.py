"""The HTML report, as headless Chromium draws it."""

import html
import json
import re
import shutil
import unittest

from profiled import HABITS, ProfileTest, require

BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium") or shutil.which("google-chrome")

# Added after the page's own script: uses each control, and reports what there is to see.
PROBE = """<script>
const inked = (canvas) => new Set(new Uint32Array(
  canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size > 3;
const seen = {kernels: {}, title: document.title, images: document.images.length};
for (const button of document.querySelectorAll("#kernels button")) {
  button.click();
  seen.kernels[document.querySelector("#kernel h2").textContent] = {
    source: [...document.querySelectorAll("#kernel .code")].map((cell) => cell.textContent),
    flagged: [...document.querySelectorAll("#kernel .bad")].map((cell) => cell.textContent),
    points: document.querySelectorAll("#kernel circle").length,
    warps: inked(document.querySelector("#warps canvas")),
  };
}
const timeline = document.querySelector("#timeline canvas"), pictures = new Set();
seen.timeline = inked(timeline);
for (const button of document.querySelectorAll("#timeline button")) button.click(), pictures.add(timeline.toDataURL());
seen.views = pictures.size;
document.querySelector("#timeline input").click();
seen.timeline &&= inked(document.querySelector("#timeline canvas"));
seen.text = document.body.innerText;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
document.body.replaceChildren(JSON.stringify(seen));
</script>"""


class Page(ProfileTest):
    def draw(self, *command, width=1280):
        self.lockstep("profile", "--html", "p.html", *command)
        page = (self.folder / "p.html").read_text()
        self.assertEqual(re.findall(r"https?://[\w.]+", page), ["http://www.w3.org"])
        probed = self.write("probed.html", page + PROBE)
        flags = ("--headless", "--no-sandbox", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom")
        result = self.execute(
            BROWSER,
            *flags,
            "--enable-logging=stderr",
            f"--window-size={width},900",
            f"--user-data-dir={self.folder}",
            probed.as_uri(),
        )
        self.assertNotIn("CONSOLE", result.stderr)
        return json.loads(html.unescape(re.search(r"<body>(.*)</body>", result.stdout, re.DOTALL)[1]))

    def test_every_part_is_drawn_and_text_stays_text(self):
        script = f"'{HABITS}' strided; '{HABITS}' compute; '{HABITS}' round_trips # </script><!-- <b>"
        seen = self.draw("sh", "-c", script)
        self.assertEqual(set(seen["kernels"]), {"gather<32>", "churn", "step"})
        gather = seen["kernels"]["gather<32>"]
        self.assertIn("""    // </script><img src=x onerror="document.title='broken'">""", gather["source"])
        self.assertEqual((seen["title"], seen["images"]), (f"sh -c {script} · lockstep", 0))
        self.assertEqual(gather["flagged"], ["18.0"])  # 32 sectors for the load, and 4 for the store
        self.assertTrue(all(kernel["warps"] and kernel["points"] == 1 for kernel in seen["kernels"].values()))
        self.assertTrue(seen["timeline"])
        self.assertGreaterEqual(seen["views"], 3)
        self.assertFalse(seen["overflows"])
        self.assertIn("Coalesce", seen["text"])
        self.assertNotRegex(seen["text"], "NaN|undefined|Infinity|null")

    def test_sources_as_users_save_them_on_a_narrow_screen(self):
        lines = [
            "__global__ void fill(int *data) {",
            "    data[threadIdx.x] = 1; // caf\xe9",
            "}",
            "int main() { int *data; cudaMalloc(&data, 128); fill<<<1, 32>>>(data); cudaDeviceSynchronize(); }",
        ]
        self.write("d\xe9j\xe0 <vu>/fill.cu", "\r\n".join(lines).encode("latin-1"))
        seen = self.draw("d\xe9j\xe0 <vu>/fill.cu", width=420)
        self.assertEqual(seen["kernels"]["fill"]["source"][:3], [lines[0], lines[1].replace("\xe9", "?"), lines[2]])
        self.assertFalse(seen["overflows"])


if __name__ == "__main__":
    require(BROWSER, "Chromium is missing; `scripts/setup browser` installs it")
    unittest.main()
