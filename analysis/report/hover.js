// Shows the heatmap cell under the pointer. hover.py describes the data, which is parsed on the
// first hover and inflated a panel at a time.

const tip = document.getElementById("tip");
const outline = document.getElementById("cell");
const MARKER_RADIUS = 6; // in pixels of the figure
const inflated = new Map();
let data;
let latest; // the newest pointer event: an older one may finish inflating after it

function inflate(index) {
  if (!inflated.has(index)) {
    const bytes = Uint8Array.from(atob(data.arrays[index]), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    inflated.set(index, new Response(stream).arrayBuffer());
  }
  return inflated.get(index);
}

function numberText(value) {
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-4 && size < 1e7)) return String(value);
  return value.toExponential().replace("e+", "e");
}

function decimalText(code) {
  const sign = code >> 20 ? -1 : 1;
  const exponent = (code >> 10) & 1023;
  const mantissa = code & 1023;
  if (exponent === 0) return numberText(mantissa === 1 ? 0 : sign * Infinity);
  const value = sign * Number(`${mantissa}e${exponent - 400}`);
  // Trailing zeros would pass for measured digits.
  return Math.abs(value) >= 1000 ? value.toExponential().replace("e+", "e") : numberText(value);
}

async function outcomeText(outcome, cell) {
  const planes = new Uint8Array(await inflate(outcome.array));
  let code = 0;
  for (const plane of [0, 1, 2, 3]) code |= planes[(plane * planes.length) / 4 + cell] << (8 * plane);
  if (code === 0) return "";
  if (outcome.kind === "word") return outcome.words[code - 1];
  if (outcome.kind === "offset") {
    return numberText(code === 2 ? Infinity : Number(`${outcome.base + code}e${outcome.exponent}`));
  }
  return outcome.kind === "count" ? String(code - 1) : decimalText(code);
}

// Six digits, or as many as it takes to tell a cell from those beside it.
function coordinateText(values, index) {
  const value = values[index];
  const gaps = [index - 1, index + 1].map((other) => Math.abs(values[other] - value) || Infinity);
  const needed = Math.ceil(Math.log10(Math.abs(value) / Math.min(...gaps))) + 2;
  return numberText(Number(value.toPrecision(Math.min(17, Math.max(6, needed)))));
}

// As in raster.py, each pixel of a panel shows the cell at its centre.
function cellAt(share, pixels, cells) {
  return Math.floor(((2 * Math.floor(share * pixels) + 1) * cells) / (2 * pixels));
}

// The panel under the pointer, with its box in the window.
function panelAt(image, event) {
  // An image is painted on whole pixels of the screen, and the pointer stands for one of those.
  const snap = (at) => Math.round(at * devicePixelRatio) / devicePixelRatio;
  const centre = (at) => (Math.floor(at * devicePixelRatio + 1e-3) + 0.5) / devicePixelRatio;
  const laid = image.getBoundingClientRect();
  const [x, y, right, bottom] = [laid.left, laid.top, laid.right, laid.bottom].map(snap);
  const frame = new DOMRect(x, y, right - x, bottom - y);
  for (const panel of data.pictures[image.dataset.picture]) {
    const [left, top, width, height] = panel.rectangle;
    const box = new DOMRect(
      frame.left + left * frame.width,
      frame.top + top * frame.height,
      width * frame.width,
      height * frame.height,
    );
    const across = (centre(event.clientX) - box.left) / box.width;
    const up = (box.bottom - centre(event.clientY)) / box.height;
    if (across >= 0 && across < 1 && up >= 0 && up < 1) return { panel, box, across, up };
  }
  return null;
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function place(node, box) {
  for (const [edge, pixels] of Object.entries(box)) node.style[edge] = `${pixels}px`;
}

function hide() {
  latest = null;
  tip.hidden = outline.hidden = true;
}

async function show(image, event) {
  data ??= JSON.parse(document.getElementById("hover-data").textContent);
  const found = panelAt(image, event);
  if (!found) return hide();
  latest = event;
  const { panel, box, across, up } = found;
  const [x, y] = await Promise.all(
    panel.axes.map(async (axis) => new Float64Array(await inflate(axis.array))),
  );
  const column = cellAt(across, panel.pixels[0], x.length);
  const row = cellAt(up, panel.pixels[1], y.length);
  const texts = await Promise.all([
    coordinateText(x, column),
    coordinateText(y, row),
    ...panel.outcomes.map((outcome) => outcomeText(outcome, row * x.length + column)),
  ]);
  if (latest !== event) return;

  const list = document.createElement("dl");
  [...panel.axes, ...panel.outcomes].forEach(({ name }, index) => {
    if (texts[index]) list.append(element("dt", name), element("dd", texts[index]));
  });
  tip.replaceChildren(element("strong", panel.label), list);
  if (panel.best) {
    // The marker may cover many cells, so it says which of them it stands for.
    const sides = [x, y].map((values, side) => ({
      away: ((panel.best[side] + 0.5) / values.length - [across, up][side]) * panel.pixels[side],
      text: `${panel.axes[side].name}=${coordinateText(values, panel.best[side])}`,
    }));
    if (Math.hypot(...sides.map(({ away }) => away)) <= MARKER_RADIUS) {
      tip.append(element("p", `Best setting: ${sides.map(({ text }) => text).join(" ")}`));
    }
  }
  tip.hidden = outline.hidden = false;
  const width = box.width / x.length;
  const height = box.height / y.length;
  const top = box.bottom - (row + 1) * height;
  place(outline, { left: box.left + column * width, top, width, height });
  const beside = (at, size, room) => Math.max(0, at + 16 + size > room ? at - 16 - size : at + 16);
  place(tip, {
    left: beside(event.clientX, tip.offsetWidth, document.documentElement.clientWidth),
    top: beside(event.clientY, tip.offsetHeight, innerHeight),
  });
}

for (const image of document.querySelectorAll("img[data-picture]")) {
  for (const kind of ["pointermove", "pointerdown"]) {
    image.addEventListener(kind, (event) => show(image, event));
  }
  // A finger leaves as soon as it lifts, which would leave no time to read.
  image.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
}
addEventListener("scroll", hide, { passive: true });
