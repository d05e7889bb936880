/* The roofline, and the picture of one SM's warps. */

const allFlops = (launch) => Object.values(launch.flops ?? {}).reduce((sum, each) => sum + each, 0);

/* As [flops for each byte of DRAM, GFLOP/s]. A kernel that stays in the caches sits at the right edge. */
function rooflinePoint(launch) {
  const flops = allFlops(launch);
  return flops > 0 && [launch.dram_bytes > 0 ? flops / launch.dram_bytes : Infinity, flops / launch.time_us / 1e3];
}

function roofline(chosen) {
  const [width, height, left, bottom, top] = [400, 250, 44, 214, 8], { dram, flops } = data.ceilings;
  const [intensities, rates] = [[-2, 4], [0, 6.3]]; /* powers of ten */
  const place = (value, [least, most]) => clamp((Math.log10(value) - least) / (most - least), 0, 1);
  const x = (intensity) => left + place(intensity, intensities) * (width - left - 10);
  const y = (rate) => bottom - place(rate, rates) * (bottom - top);
  const rule = (x1, y1, x2, y2) => shape("line", { x1, y1, x2, y2, stroke: "var(--rule)" });
  const label = (atX, atY, anchor, text) => shape("text", { x: atX, y: atY, "text-anchor": anchor }, text);
  const parts = [];
  for (let power = intensities[0]; power <= intensities[1]; power++) {
    const value = 10 ** power;
    parts.push(rule(x(value), top, x(value), bottom), label(x(value), bottom + 14, "middle", power < 0 ? value.toFixed(-power) : brief(value)));
  }
  for (let power = rates[0]; power <= rates[1]; power++) {
    const value = 10 ** power;
    parts.push(rule(left, y(value), width - 10, y(value)), label(left - 6, y(value) + 4, "end", scaled(value, 1000, ["G", "T", "P"])));
  }
  const used = chosen.typical.flops ?? {};
  for (const [name, rate] of Object.entries(flops)) {
    const inUse = used[name] > 0, start = 10 ** intensities[0];
    if (!inUse && name === "fp64") continue;
    const points = `${x(start)},${y(start * dram)} ${x(rate / dram)},${y(rate)} ${x(Infinity)},${y(rate)}`;
    parts.push(shape("polyline", { points, fill: "none", stroke: "var(--soft)", "stroke-width": inUse ? 2 : 0.7 }));
    parts.push(label(width - 14, y(rate) + (name === "fp64" ? 12 : -4), "end", `${name} ${figure(rate / 1e3)}T`));
  }
  parts.push(label(x(0.5), y(0.5 * dram) - 12, "end", `DRAM ${figure(dram / 1e3)} TB/s`));
  parts.push(label((width + left) / 2, height - 4, "middle", "floating-point operations for each byte of DRAM"));
  for (const kernel of [...data.kernels.filter((each) => each !== chosen), chosen]) {
    const point = rooflinePoint(kernel.typical), isChosen = kernel === chosen;
    if (!point) continue;
    const text = `${kernel.kernel}\n${figure(point[1])} GFLOP/s` + (point[0] < Infinity ? ` at ${figure(point[0])} a byte` : ", with no DRAM traffic");
    parts.push(shape("circle", {
      cx: x(point[0]), cy: y(point[1]), r: isChosen ? 6 : 4, stroke: "var(--card)",
      fill: isChosen ? "var(--kernel_us)" : "var(--startup_us)",
      onmousemove: (event) => showTip(event, text),
      onmouseleave: (event) => showTip(event, null),
    }));
  }
  return shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Roofline" }, parts);
}

const STATE_COLOURS = new Map([
  ["issuing", "#0a7a5c"], ["ready", "#a9dcc4"], ["global memory", "#f0b35e"], ["shared memory", "#5b9be3"],
  ["arithmetic", "#b9a1e0"], ["busy pipe", "#e0705c"], ["branch", "#d98fbd"], ["barrier", "#7f8a99"],
  ["instruction fetch", "#bfb58d"], ["idle", "transparent"],
]);

const stateColour = (name) => STATE_COLOURS.get(name) ?? "#999";

/* Each warp is a list of states and their lengths in cycles. */
function warpsView(schedule) {
  const { states } = schedule, warps = schedule.warps.filter((warp) => warp.some((x, i) => i % 2 === 0 && states[x] !== "idle"));
  const labels = 60, rowHeight = clamp(Math.floor(400 / warps.length), 5, 16);
  const height = AXIS_HEIGHT + rowHeight * warps.length, seen = new Set();
  let cycles = schedule.cycles, from = 0;
  for (const warp of warps) for (let i = 0; i < warp.length; i += 2) seen.add(states[warp[i]]);

  function draw(context, width) {
    const scale = (width - labels) / cycles;
    drawAxis(context, from, from + cycles, labels, width, AXIS_HEIGHT - 6, (value) => `${count(value)}${value ? "" : " cycles"}`);
    warps.forEach((warp, row) => {
      const top = AXIS_HEIGHT + row * rowHeight;
      context.fillStyle = themed("soft");
      if (row % Math.ceil(24 / rowHeight) === 0) context.fillText(`warp ${row}`, 0, top + rowHeight / 2);
      /* An issue takes one cycle, which is less than a pixel, so issues go on last. */
      for (const issues of [false, true]) {
        for (let i = 0, at = -from; i < warp.length; at += warp[i + 1], i += 2) {
          const start = Math.max(at, 0), end = at + warp[i + 1];
          if ((states[warp[i]] === "issuing") !== issues || end <= 0) continue;
          context.fillStyle = stateColour(states[warp[i]]);
          context.fillRect(labels + start * scale, top, Math.max((end - start) * scale, issues ? 0.7 : 0), rowHeight - 1);
        }
      }
    });
  }

  const cycleAt = (x) => from + ((x - labels) / (canvas.clientWidth - labels)) * cycles;

  function tipAt(x, y) {
    const row = Math.floor((y - AXIS_HEIGHT) / rowHeight), warp = x >= labels ? warps[row] ?? [] : [];
    for (let i = 0, end = 0; i < warp.length; i += 2)
      if ((end += warp[i + 1]) > cycleAt(x)) return `warp ${row}: ${states[warp[i]]}, for ${count(warp[i + 1])} cycles`;
    return null;
  }

  const canvas = drawing("canvas", "One SM's warps over time", height, draw, tipAt);
  canvas.ondblclick = (event) => {
    const at = cycleAt(event.offsetX);
    cycles = cycles < 400 ? schedule.cycles : cycles / 4;
    from = clamp(at - cycles / 2, 0, schedule.cycles - cycles);
    canvas.redraw();
  };
  seen.delete("idle");
  return [canvas, legend(states.filter((name) => seen.has(name)).map((name) => [name, stateColour(name)]))];
}
