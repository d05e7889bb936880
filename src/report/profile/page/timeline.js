/* One process's copies and kernels over time. A span is [start, time, kind, kernel, bytes, count, pageable]. */

const LANE_HEIGHT = 28, AXIS_HEIGHT = 24, LANE_LABELS = 112;

const spanName = (timeline, span) => (span[3] >= 0 ? timeline.kernels[span[3]] : data.kinds[span[2]].name);

function describeSpan(timeline, span) {
  const [start, length, , , size, joined, pageable] = span;
  const lines = [spanName(timeline, span) + (joined > 1 ? `, and ${count(joined - 1)} more` : "")];
  lines.push(`${time(length)}, from ${time(start)}`);
  if (size) lines.push(bytes(size) + (pageable ? ", pageable" : ""));
  return lines.join("\n");
}

function instant(us, step) {
  const [unit, name] = us >= 1e6 ? [1e6, "s"] : us >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  return `${(us / unit).toFixed(clamp(Math.ceil(-Math.log10(step / unit) - 1e-9), 0, 9))} ${name}`;
}

function drawSpan(context, left, right, top, colour, name) {
  context.fillStyle = colour;
  context.fillRect(left, top + 3, Math.max(right - left - 0.5, 1), LANE_HEIGHT - 6);
  if (right - left < 24) return;
  context.save();
  context.beginPath();
  context.rect(left, top, right - left - 3, LANE_HEIGHT);
  context.clip();
  context.fillStyle = "#0c1116";
  context.fillText(name, left + 5, top + LANE_HEIGHT / 2);
  context.restore();
}

/* From the device's first work to its last: start-up would otherwise take nearly all the room. */
function busyRange(timeline) {
  let from = timeline.end_us, to = 0;
  for (const lane of timeline.lanes.filter((each) => each.name !== "host")) {
    from = Math.min(from, lane.spans[0][0]);
    to = Math.max(to, lane.spans.at(-1)[0] + lane.spans.at(-1)[1]);
  }
  const margin = (to - from) / 40 + 1;
  return to > from ? [Math.max(from - margin, 0), to + margin] : [0, timeline.end_us];
}

function timelineView(timeline, ...controls) {
  let [from, to] = busyRange(timeline);
  const height = AXIS_HEIGHT + LANE_HEIGHT * timeline.lanes.length;
  const perPixel = () => (to - from) / (canvas.clientWidth - LANE_LABELS);
  const timeAt = (x) => from + (x - LANE_LABELS) * perPixel();

  function draw(context, width) {
    const scale = 1 / perPixel(), colours = data.kinds.map((kind) => themed(kind.part));
    const xOf = (us) => clamp(LANE_LABELS + (us - from) * scale, LANE_LABELS, width);
    drawAxis(context, from, to, LANE_LABELS, width, height, instant);
    timeline.lanes.forEach((lane, row) => {
      const top = AXIS_HEIGHT + row * LANE_HEIGHT;
      context.fillStyle = themed("soft");
      context.fillText(lane.name, 0, top + LANE_HEIGHT / 2, LANE_LABELS - 8);
      for (const span of lane.spans) {
        if (span[0] + span[1] < from || span[0] > to) continue;
        drawSpan(context, xOf(span[0]), xOf(span[0] + span[1]), top, colours[span[2]], spanName(timeline, span));
      }
    });
  }

  function tipAt(x, y) {
    const spans = timeline.lanes[Math.floor((y - AXIS_HEIGHT) / LANE_HEIGHT)]?.spans ?? [], at = timeAt(x);
    const within = (slack) => spans.find(([start, length]) => start - slack <= at && at <= start + length + slack);
    const span = x >= LANE_LABELS && (within(0) ?? within(3 * perPixel()));
    return span && describeSpan(timeline, span);
  }

  function show(start, end) {
    const length = clamp(end - start, 0.5, 1.1 * timeline.end_us);
    from = clamp(start, 0, 1.1 * timeline.end_us - length);
    to = from + length;
    canvas.redraw();
  }

  const zoom = (factor, at = (from + to) / 2) => show(at - (at - from) * factor, at + (to - at) * factor);
  const canvas = drawing("canvas.timeline", `Timeline of ${timeline.name}`, height, draw, tipAt);
  canvas.ondblclick = (event) => zoom(0.25, timeAt(event.offsetX));
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY, -50, 50) / 150), timeAt(event.offsetX));
  };
  canvas.onpointermove = (event) => {
    const shift = event.movementX * perPixel();
    if (event.buttons) show(from - shift, to - shift);
  };
  const control = (name, onclick) => element("button.control", { onclick }, name);
  const toolbar = element("div.toolbar", {},
    element("span.mono.soft", { style: "flex:1;overflow-wrap:anywhere" }, timeline.name),
    controls,
    control("Zoom in", () => zoom(0.5)),
    control("Zoom out", () => zoom(2)),
    control("Device's work", () => show(...busyRange(timeline))),
    control("Whole process", () => show(0, timeline.end_us)));
  return [toolbar, canvas];
}

function processView({ name, kernels, whole, bare }) {
  const view = element("div", {}), { host_us, gpu_us, startup_us } = data.predicted;
  const box = element("input", { type: "checkbox", onchange: () => (show(), redrawAll()) });
  const choice = bare && element("label.soft", {}, box, " leave out the program's own time");
  const show = () => view.replaceChildren(...timelineView({ name, kernels, ...(box.checked ? bare : whole) }, choice));
  box.checked = Boolean(bare) && host_us > 3 * (gpu_us - startup_us);
  show();
  return view;
}
