// The maps, each under its shares of outcomes, and the legend that they share.

import { INK, SOFT, projection } from "./pen.js";
import { shareOf } from "./scale.js";

// In ems.
const LEFT = 5, RIGHT = 1, GAP = 1, HEAD = 4.5, FOOT = 2.7, LEGEND = 3.3, PATHS = { below: 13, beside: 24 };

/** The largest square maps that leave room for the paths, below them or beside them. */
export function arrange(count, width, height, em) {
  const whole = (length) => Math.floor(length * devicePixelRatio) / devicePixelRatio;
  let best = { side: -Infinity };
  for (const below of [true, false]) {
    for (let columns = count; columns >= 1; columns--) {
      const rows = Math.ceil(count / columns);
      const across = width - em * (LEFT + RIGHT + GAP * (columns - 1) + !below * PATHS.beside);
      const down = height - em * (HEAD * rows + FOOT + LEGEND + below * PATHS.below);
      const side = Math.min(across / columns, down / rows);
      if (side > best.side) best = { side, columns, rows, below };
    }
  }
  const { columns, rows, below } = best, side = whole(Math.max(best.side, 16));
  const wide = whole(columns * side + em * (LEFT + RIGHT + GAP * (columns - 1)));
  const tall = whole(rows * side + em * (HEAD * rows + FOOT + LEGEND));
  const panels = Array.from({ length: count }, (_, n) => ({
    x: whole(em * LEFT + (n % columns) * (side + em * GAP)),
    y: whole(em * HEAD + Math.floor(n / columns) * (side + em * HEAD)),
    w: side,
    h: side,
    first: n % columns === 0,
    lowest: n >= (rows - 1) * columns,
  }));
  const paths = below ? { x: 0, y: tall, w: width, h: height - tall } : { x: wide, y: 0, w: width - wide, h: height };
  return { em, side, panels, paths, maps: { x: 0, y: 0, w: below ? width : wide, h: tall } };
}

/** A reply's pixels as a canvas for each map, with the view that they are of. */
export function layerOf(reply, view, pixels) {
  const { side } = reply, size = 4 * side * side;
  const images = view.opt.map((_, n) => {
    const image = new OffscreenCanvas(side, side);
    image.getContext("2d").putImageData(new ImageData(pixels.subarray(n * size, (n + 1) * size), side), 0, 0);
    return image;
  });
  return { ...reply, view, images };
}

function drawLayer(pen, box, view, layer, number) {
  const { cells, x, y } = layer.view, { stride, side } = layer;
  const [left, right] = [x.low, x.high].map((value) => shareOf(view.x, value) * box.w);
  const [bottom, top] = [y.low, y.high].map((value) => shareOf(view.y, value) * box.h);
  const [w, h] = [(right - left) / cells, (top - bottom) / cells]; // of one cell
  if (!(w * cells < 1e6 && h * cells < 1e6)) return;
  pen.context.imageSmoothingEnabled = w * stride * devicePixelRatio < 0.99;
  // A coarse cell is centred on its run. Drawn where it begins too, it covers the far edges.
  for (const back of new Set([0, (stride - 1) / 2])) {
    const [x0, y0] = [box.x + left - back * w, box.y + box.h - bottom - (side * stride - back) * h];
    pen.context.drawImage(layer.images[number], x0, y0, side * stride * w, side * stride * h);
  }
}

function percent(share, digits) {
  const text = Number((100 * share).toFixed(digits)), least = 1 / 10 ** digits;
  return `${text === 0 ? `<${least}` : text === 100 && share < 1 - 1e-9 ? `>${100 - least}` : text}%`;
}

/** The commonest statuses, the most common first. */
export function sharesText(shares, digits = 1, most = Infinity) {
  const totals = new Map();
  for (const [status, share] of shares) totals.set(status, (totals.get(status) ?? 0) + share);
  const shown = [...totals].sort((a, b) => b[1] - a[1]).slice(0, most);
  return shown.map(([status, share]) => `${percent(share, digits)} ${status}`).join(", ");
}

function drawHead(pen, box, name, note, line, shares) {
  const em = pen.em, y = box.y - 3.45 * em;
  pen.line([[box.x, y], [box.x + 1.7 * em, y]], line);
  const used = 2.6 * em + pen.text(name, box.x + 2.1 * em, y, { size: 1.1, weight: 600, most: box.w - 2.1 * em });
  if (box.w - used > 3 * em) pen.text(note, box.x + used, y + 0.05 * em, { colour: SOFT, most: box.w - used });
  const briefer = [[0.87, 1], [0.87, 0], [0.75, 0], [0.75, 0, 3], [0.75, 0, 2]];
  const [size, ...how] = briefer.find(([size, ...how]) => pen.width(sharesText(shares, ...how), size) <= box.w) ?? [0.75, 0, 1];
  pen.text(sharesText(shares, ...how), box.x, box.y - 2.15 * em, { size, most: box.w });
  const bar = { x: box.x, y: Math.round(box.y - 1.4 * em), w: box.w, h: Math.round(em) };
  let x = bar.x;
  for (const [, share, colour] of shares) {
    const w = share * bar.w, label = percent(share, 0);
    pen.fill({ ...bar, x, w }, colour);
    if (pen.width(label, 0.75) + 4 < w) {
      const dark = parseInt(colour.slice(3, 5), 16) < 0x90;
      pen.text(label, x + w / 2, bar.y + 0.55 * bar.h, { align: "center", size: 0.75, colour: dark ? "white" : INK });
    }
    x += w;
  }
  pen.outline(bar, "#dde2e9");
}

function drawLegend(pen, { maps }, { legend, bar }) {
  const em = pen.em, left = LEFT * em, top = maps.h - (LEGEND - 0.75) * em;
  let right = maps.w - RIGHT * em;
  if (bar) {
    const box = { x: right - 15.5 * em, y: top + 0.55 * em, w: 14.5 * em, h: 0.6 * em };
    const ramp = pen.context.createLinearGradient(box.x, 0, box.x + box.w, 0);
    bar.colours.forEach((colour, n) => ramp.addColorStop(n / (bar.colours.length - 1), colour));
    pen.text(bar.label, box.x + box.w / 2, top - 0.1 * em, { align: "center" });
    pen.fill(box, ramp);
    let free = -Infinity;
    for (const [share, label] of bar.ticks) {
      const x = box.x + share * box.w, half = pen.width(label, 0.8) / 2;
      if (x - half < free) continue;
      pen.fill({ x, y: box.y + box.h, w: 1, h: 0.2 * em }, SOFT);
      pen.text(label, x, box.y + box.h + 0.7 * em, { align: "center", colour: SOFT, size: 0.8 });
      free = x + half + 0.3 * em;
    }
    right = box.x - em;
  }
  // The largest lettering at which every entry fits.
  for (const [size, lines] of [[0.87, 2], [0.75, 3], [0.62, 4], [0.5, Infinity]]) {
    let [x, row] = [left, 0];
    const spots = legend.map(([label]) => {
      const width = pen.width(label, size) + 2.4 * size * em;
      if (x > left && x + width - em > right) [x, row] = [left, row + 1];
      return [(x += width) - width, top + row * size * em * (lines > 2 ? 1.25 : 1.5)];
    });
    if (row >= lines) continue;
    legend.forEach(([label, colour], n) => {
      const [x, y] = spots[n], swatch = { x, y: y - 0.5 * size * em, w: size * em, h: size * em };
      pen.fill(swatch, colour);
      pen.outline(swatch);
      pen.text(label, x + 1.35 * size * em, y, { size });
    });
    return;
  }
}

/** `layers` go from the back to the front, and the legend is that of `newest`. */
export function drawMaps(pen, layout, { problem, view, layers, newest, paths, notes }) {
  const places = [view.x, view.y].map(({ name }) => problem.variables.indexOf(name));
  const [across, up] = [view.x, view.y].map((side, n) => ({ ...side, name: (places[n] < 0 ? "" : "start ") + side.name }));
  const sides = paths && [view.x, view.y].map(({ name }, n) => places[n] >= 0 && "xy"[paths.names.indexOf(name)]);
  layout.panels.forEach((box, number) => {
    const at = projection(box, view.x, view.y), line = problem.lines[number];
    pen.fill(box, "#f4f7fb");
    pen.inside(box, () => {
      for (const layer of layers) drawLayer(pen, box, view, layer, number);
      if (sides?.every(Boolean)) {
        const track = paths.tracks[number];
        const points = track.step.map((_, n) => at(track[sides[0]][n], track[sides[1]][n]));
        pen.line(points, { colour: "#ffffffd0", width: 0.28 * pen.em });
        pen.line(points, { colour: line.colour, width: 0.11 * pen.em });
      }
      if (Math.min(...places) >= 0) {
        for (const point of newest?.optima ?? []) pen.mark(at(point[places[0]], point[places[1]]), "star");
      }
      if (view.picked) pen.mark(at(...view.picked), "square");
    });
    pen.axes(box, box.lowest && across, box.first && up);
    drawHead(pen, box, problem.opt[number], notes[number], line, newest?.shares[number] ?? []);
  });
  if (newest) drawLegend(pen, layout, newest);
}
