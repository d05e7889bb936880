/* The page, from top to bottom. */

function header() {
  const { gpu, measured, predicted } = data;
  const launches = `${count(predicted.launches)} launch${predicted.launches === 1 ? "" : "es"}`;
  return element("header", {},
    element("div.eyebrow", {}, measured ? "lockstep compare" : "lockstep profile"),
    element("h1", {}, data.command),
    element("p.soft", {}, launches, measured?.device && ` measured on ${measured.device}, and`, ` predicted for ${gpu.name}`,
      !gpu.validated && " (not validated)", data.cold && " with cold caches", `. This CPU has ${data.verdict.cpu_cores} cores.`),
    data.caveats.map((text) => element("p.warning", {}, text)));
}

/* The verdict. */

const partColour = (part) => `var(--${part.key})`;

/* A bar's parts are shrunk to its length where they overlap in time. */
function raceRow(label, totals, parts, longest, own = 0) {
  const times = parts.map((part) => Math.max(totals[part.key], 0)), sum = times.reduce((a, b) => a + b, 0);
  const length = totals.gpu_us - (parts.length < data.parts.length ? totals.startup_us : 0);
  const pieces = parts.map((part, i) => [(times[i] * length) / sum / longest, partColour(part), `${part.name}: ${time(totals[part.key])}`]);
  return [label, [...pieces, [own / longest, "var(--cpu)", `the program's own code: ${time(own)}`]], time(length + own)];
}

function race() {
  const { verdict, predicted, measured, measured_on_cpu: onCpu } = data;
  if (measured) {
    const runs = [["CPU, measured", onCpu], ["GPU, measured", measured], ["GPU, predicted", predicted]];
    const longest = Math.max(...runs.map(([, run]) => run.gpu_us + run.host_us));
    return bars("div.bars.race", runs.map(([label, run]) => raceRow(label, run, data.parts, longest, run.host_us)));
  }
  const cpuRow = (longest) => ["This CPU, measured", [[verdict.cpu_us / longest, "var(--cpu)"]], time(verdict.cpu_us)];
  const whole = Math.max(verdict.cpu_us, verdict.gpu_us), warm = Math.max(verdict.cpu_us, verdict.without_startup.gpu_us);
  const caption = (text) => element("p.soft", { style: "margin:14px 0 -12px" }, text);
  return [
    caption("As a process of its own"),
    bars("div.bars.race", [cpuRow(whole), raceRow("GPU, predicted", predicted, data.parts, whole)]),
    caption("In a process that already uses the GPU"),
    bars("div.bars.race", [cpuRow(warm), raceRow("GPU, predicted", predicted, data.parts.slice(1), warm)]),
  ];
}

function verdictSection() {
  const [first, ...rest] = data.verdict.text.map((text) => text.replace(/(\d) us\b/g, "$1 µs"));
  const totals = data.measured ?? data.predicted;
  const entries = data.parts.map((part) => [`${part.name} ${time(totals[part.key])}`, partColour(part)]);
  if (data.measured) entries.push([`the program's own code ${time(totals.host_us)}`, "var(--cpu)"]);
  return element("section", { id: "verdict" },
    element("p.headline", {}, first), element("p", {}, rest.join(" ")), race(), legend(entries));
}

/* Advice. */

function adviceRow(advice) {
  const kernel = data.kernels.find((each) => each.kernel === advice.kernel);
  const place = advice.file && `${fileName(advice.file)}:${advice.line}`, code = data.sources[advice.file]?.[advice.line];
  const onclick = () => choose(kernel).scrollIntoView();
  return element("tr", {},
    element("td.left", {}, element("span.gain", {}, time(advice.gain_us)), element("div.soft", {}, "saved")),
    element("td.left.wraps", {}, advice.message,
      element("div.soft", {},
        place && element("span.mono", { title: advice.file }, place, code && `  ${code.trim()}`),
        kernel && element("div", {}, element("button.link", { onclick }, kernel.kernel),
          ` would go from ${time(advice.before_us)} to ${time(advice.after_us)}.`))));
}

const adviceSection = () =>
  data.advice.length > 0 && element("section", { id: "advice" },
    element("h2", {}, "Advice"),
    element("p.soft", {}, "Ranked by predicted gain. Each is the gain of that change alone, so they need not add up."),
    element("table.advice", {}, data.advice.map(adviceRow)));

function timelineSection() {
  const more = data.processes.length - data.timelines.length / (data.measured ? 2 : 1);
  return element("section", { id: "timeline" },
    element("h2", {}, "Timeline"),
    element("p.soft", {}, "Drag to move. Double-click, or hold Ctrl and scroll, to zoom. Gaps in the host's lane are the program's own code, or its calls that queue work."),
    data.timelines.map(processView),
    more > 0 && element("p.soft", {}, `--trace has the other ${more} processes too.`),
    legend(data.parts.map((part) => [part.key === "rest_us" ? "waits and other work" : part.name, partColour(part)])));
}

/* Annotated source. A column is shown if any line has a value in it. */

const both = (line, space, counter) => (line[`${space}_load_${counter}`] ?? 0) + (line[`${space}_store_${counter}`] ?? 0);
const perRequest = (line, space, counter) => both(line, space, counter) / both(line, space, "requests");

const SOURCE_COLUMNS = [
  { name: "stalls", value: (line) => line.stall_share >= 0.005 && line.stall_share, show: percent },
  { name: "warp instructions", value: (line) => line.instructions, show: brief },
  { name: "active lanes", value: (line) => line.active_lanes, show: (x) => x.toFixed(1), isBad: (line) => line.active_lanes < 16 },
  { name: "sectors a request", value: (line) => perRequest(line, "global", "sectors"), show: (x) => x.toFixed(1),
    isBad: (line) => perRequest(line, "global", "sectors") > 1 + perRequest(line, "global", "bytes") / 16 },
  { name: "shared wavefronts a request", value: (line) => perRequest(line, "shared", "wavefronts"), show: (x) => x.toFixed(1),
    isBad: (line) => perRequest(line, "shared", "conflicts") >= 1 },
  { name: "divergent branches", value: (line) => line.divergent_branches, show: brief },
  { name: "atomic conflicts", value: (line) => line.atomic_conflicts, show: brief },
  { name: "local sectors", value: (line) => line.local_sectors, show: brief },
  { name: "constant replays", value: (line) => line.constant_replays, show: brief },
];

function sourceRow(columns, number, text, line = {}) {
  const cell = (column) => {
    const value = column.value(line);
    return element(value && column.isBad?.(line) ? "td.bad" : "td", {}, value ? column.show(value) : "");
  };
  const heat = `background:rgba(var(--heat),${0.45 * Math.sqrt(line.stall_share ?? 0)})`;
  return element("tr", { style: heat }, element("td.number", {}, number || ""), element("td.code", {}, text), columns.map(cell));
}

function sourceView(kernel, file, lines) {
  const columns = SOURCE_COLUMNS.filter((column) => lines.some(column.value)), texts = data.sources[file] ?? {};
  const byNumber = new Map(lines.map((line) => [line.line, line])), numbers = new Set(byNumber.keys()), rows = [];
  for (const line of lines)
    for (let near = line.line - 2; near <= line.line + 2; near++) if (near in texts) numbers.add(near);
  let previous;
  for (const number of [...numbers].sort((a, b) => a - b)) {
    if (number > previous + 1) rows.push(element("tr.gap", {}, element("td", {}, "⋮")));
    previous = number;
    rows.push(sourceRow(columns, number, texts[number] ?? (number ? "" : "(no line)"), byNumber.get(number)));
    for (const advice of data.advice) {
      if (advice.kernel !== kernel.kernel || advice.file !== file || advice.line !== number) continue;
      const note = element("div.warning", {}, advice.message);
      rows.push(element("tr", {}, element("td", {}), element("td.left", { colspan: columns.length + 1 }, note)));
    }
  }
  const head = element("tr", {}, element("th", {}), element("th", {}), columns.map((column) => element("th", {}, column.name)));
  return element("div.block", {},
    element("h3.mono", { title: file ?? "" }, file ? fileName(file) : "Code with no line information"),
    file && !Object.keys(texts).length && element("p.soft", {}, `${file} could not be read.`),
    element("div.scroll", {}, element("table.source", {}, head, rows)));
}

function sourceViews(kernel) {
  const files = new Map();
  for (const line of kernel.lines) files.set(line.file, [...(files.get(line.file) ?? []), line]);
  if (files.size > 1 && files.get(null)?.every((line) => line.stall_share < 0.01)) files.delete(null);
  return [...files].map(([file, lines]) => sourceView(kernel, file, lines));
}

/* One kernel. */

function facts(launch) {
  const fact = (label, value, note) => element("div.fact", {}, element("span.soft", {}, label), element("b", {}, value), element("span.soft", {}, note));
  const busy = launch.utilization?.[launch.bottleneck];
  return element("div.facts", {},
    fact("Time", time(launch.time_us), launch.waves !== undefined && `${figure(launch.waves)} waves`),
    fact("Bound by", launch.bottleneck, busy !== undefined && `${percent(busy)} busy`),
    launch.occupancy !== undefined && [
      fact("Occupancy", percent(launch.occupancy), `limit: ${launch.occupancy_limit}`),
      fact("Latency hidden", percent(launch.latency_hidden), `${launch.blocks_per_sm} blocks an SM`),
      fact("Active lanes", launch.active_lanes.toFixed(1), "of 32"),
      fact("Registers", launch.registers, `${bytes(launch.shared_bytes)} shared`),
    ],
    fact("DRAM traffic", bytes(launch.dram_bytes ?? 0), `${figure((launch.dram_bytes ?? 0) / launch.time_us / 1e3)} GB/s`));
}

function shares(title, values, colour) {
  const entries = Object.entries(values ?? {}).filter(([, share]) => share >= 0.005).sort((a, b) => b[1] - a[1]);
  return entries.length > 0 && element("div", {}, element("h3", {}, title),
    bars("div.bars", entries.slice(0, 9).map(([name, share]) => [name, [[share, colour(name)]], percent(share)])));
}

function kernelView(kernel) {
  const launch = kernel.typical, size = (sides) => sides.filter((side, i) => !i || side > 1 || sides[2] > 1).join(" × ");
  return [
    element("h2.mono", {}, kernel.kernel),
    element("p.soft", {}, launch.grid ? `${size(launch.grid)} blocks of ${size(launch.block)} threads. ` : "Predicted by a roofline. ",
      kernel.launches > 1 && "These figures are of one launch, of the kind that took the most time; those beside the source are of all."),
    facts(launch),
    element("div.columns", {},
      shares("How busy each unit is", launch.utilization, () => "var(--copy_in_us)"),
      shares("What warps wait for", launch.stalls, stateColour),
      element("div", {}, element("h3", {}, "Roofline, in FLOP/s"), roofline(kernel),
        !allFlops(launch) && element("p.soft", {}, "This kernel does no floating-point arithmetic."))),
    sourceViews(kernel),
    kernel.schedule?.warps.length > 0 && element("div.block", { id: "warps" },
      element("h3", {}, "One SM's warps"),
      element("p.soft", {}, "While one warp waits, a scheduler issues from another. Where no warp is issuing, latency shows. Double-click to zoom."),
      warpsView(kernel.schedule)),
  ];
}

const kernelDetail = element("section", { id: "kernel" });

function choose(kernel) {
  kernelDetail.replaceChildren();
  fill(kernelDetail, {}, kernelView(kernel));
  document.querySelectorAll("#kernels tr[class]").forEach((row, i) => row.classList.toggle("chosen", data.kernels[i - 1] === kernel));
  redrawAll();
  return kernelDetail;
}

function kernelsSection() {
  const columns = [
    ["launches", (kernel) => count(kernel.launches)],
    ["CPU, measured", (kernel) => time(kernel.cpu_us)],
    ...(data.measured ? [["GPU, measured", (kernel) => time(kernel.measured_us)]] : []),
    ["GPU, predicted", (kernel) => time(kernel.time_us)],
    ["occupancy", (kernel) => percent(kernel.typical.occupancy)],
    ["active lanes", (kernel) => kernel.typical.active_lanes?.toFixed(1)],
    ["bound by", (kernel) => kernel.typical.bottleneck],
  ];
  const row = (kernel) => element("tr", {},
    element("td.left.wraps", {}, element("button.link", { onclick: () => choose(kernel).scrollIntoView({ block: "nearest" }) }, kernel.kernel)),
    columns.map(([, value]) => element("td", {}, value(kernel))));
  const more = data.kernel_count - data.kernels.length;
  return element("section", { id: "kernels" },
    element("h2", {}, "Kernels"),
    element("div.scroll", { style: "max-height:420px" }, element("table", {},
      element("tr", {}, element("th.left", {}, "choose one to see it below"), columns.map(([name]) => element("th", {}, name))),
      data.kernels.map(row))),
    more > 0 && element("p.soft", {}, `--json has the other ${count(more)} too.`));
}

document.title = `${data.command} · lockstep`;
fill(document.body, {}, [
  header(), verdictSection(), adviceSection(), data.timelines.length > 0 && timelineSection(),
  data.kernels.length > 0 && [kernelsSection(), kernelDetail], tip,
]);
if (data.kernels.length) choose(data.kernels[0]);
redrawAll();
