/* Elements and figures. Text from the profile only ever becomes a text node. */

const data = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

/* The tag may carry classes, as in "td.left". */
function element(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.className = classes.join(" ");
  return fill(node, attributes, children);
}

const shape = (name, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

const figure = (x) =>
  Math.abs(x) >= 99.95 ? Math.round(x).toLocaleString("en-US") : x.toFixed(Math.abs(x) >= 9.995 ? 1 : 2);
const count = (x) => Math.round(x).toLocaleString("en-US");
const percent = (x) => (x === undefined ? "" : `${Math.round(100 * x)}%`);
const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);
const clamp = (x, least, most) => Math.min(Math.max(x, least), most);

function time(us) {
  if (us === null || us === undefined) return "–";
  const size = Math.abs(us);
  if (size < 0.005) return "0";
  return size >= 999500 ? `${figure(us / 1e6)} s` : size >= 999.5 ? `${figure(us / 1e3)} ms` : `${figure(us)} µs`;
}

function scaled(x, base, units) {
  let unit = 0;
  for (; x >= base && unit + 1 < units.length; unit++) x /= base;
  return (Number.isInteger(x) ? count(x) : figure(x)) + units[unit];
}

const bytes = (x) => scaled(x, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const brief = (x) => scaled(x, 1000, ["", "k", "M", "G", "T"]);

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function legend(entries) {
  const item = ([name, colour]) => element("span", {}, element("i", { style: `background:${colour}` }), name);
  return element("div.legend", {}, entries.map(item));
}

/* Each row is a label, its pieces as [share, colour, tip], and a value. */
function bars(tag, rows) {
  const piece = ([share, colour, title]) =>
    share > 0 && element("span", { style: `width:${100 * share}%;background:${colour}`, title: title ?? "" });
  const row = ([label, pieces, value]) => [
    element("span", {}, label),
    element("div.track", {}, pieces.map(piece)),
    element("span", {}, value),
  ];
  return element(tag, {}, rows.map(row));
}

const tip = element("div", { id: "tip", hidden: "" });

function showTip(event, text) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

/* A canvas that calls draw(context, width) whenever its size or the theme changes, and on canvas.redraw(). */
function drawing(tag, label, height, draw, tipAt) {
  const canvas = element(tag, {
    style: `height:${height}px`,
    role: "img",
    "aria-label": label,
    onmousemove: (event) => showTip(event, tipAt(event.offsetX, event.offsetY)),
    onmouseleave: (event) => showTip(event, null),
  });
  canvas.redraw = () => {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = "middle";
    draw(context, canvas.clientWidth);
  };
  return canvas;
}

function redrawAll() {
  for (const canvas of document.querySelectorAll("canvas")) canvas.redraw();
}

addEventListener("resize", redrawAll);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawAll);

/* Marks an axis at round values, and rules a line down from each. `label` is given the value and the step. */
function drawAxis(context, from, to, left, right, bottom, label) {
  const rough = ((to - from) * 110) / (right - left), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  for (let i = Math.ceil(from / step); i * step <= to; i++) {
    const x = left + ((i * step - from) / (to - from)) * (right - left);
    context.fillStyle = themed("rule");
    context.fillRect(x, 4, 1, bottom);
    context.fillStyle = themed("soft");
    if (x < right - 60) context.fillText(label(i * step, step), x + 4, 10);
  }
}
