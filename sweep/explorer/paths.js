// Every optimizer's path from the picked cell: over the contours, and as gap against step.

import { SOFT, projection } from "./pen.js";
import { clamp, numberText } from "./scale.js";

const NEGLIGIBLE = 1e-20; // smaller gaps are rounding error, and would squeeze all else off the axis

function rangeOf(name, values, log) {
  const finite = values.filter((value) => value !== null);
  let low = finite.reduce((a, b) => Math.min(a, b), Infinity);
  let high = finite.reduce((a, b) => Math.max(a, b), -Infinity);
  [low, high] = finite.length ? [low, high].map((end) => clamp(end, log ? NEGLIGIBLE : -1e100, 1e100)) : [1, 1];
  const margin = log ? Math.max(2, (high / low) ** 0.04) : 0.05 * (high - low) + 1e-9 * Math.abs(high) || 1;
  return log ? { name, log, low: low / margin, high: high * margin } : { name, low: low - margin, high: high + margin };
}

// A run that diverges would stretch a scale until no other showed, so only its beginning counts.
const lasting = (tracks, column) =>
  tracks.flatMap((track) => track[column].slice(0, track.status === "diverged" ? 3 : undefined));

function drawTerrain(pen, box, problem, { terrain, names, tracks, optima }) {
  const across = { name: names[0], low: terrain.x[0], high: terrain.x[1] };
  const up = terrain.curve
    ? rangeOf(names[1], [...terrain.curve, ...lasting(tracks, "y")], false)
    : { name: names[1], low: terrain.y[0], high: terrain.y[1] };
  const at = projection(box, across, up), context = pen.context;
  pen.inside(box, () => {
    for (const { colour, rings } of terrain.bands ?? []) {
      const [w, h] = [box.w, box.h].map((size) => size / (terrain.points - 1));
      context.beginPath();
      for (const ring of rings) {
        for (let n = 0; n < ring.length; n += 2) {
          context[n ? "lineTo" : "moveTo"](box.x + ring[n] * w, box.y + box.h - ring[n + 1] * h);
        }
      }
      Object.assign(context, { fillStyle: colour, strokeStyle: "#98a4b0", lineWidth: 0.35 });
      context.fill("evenodd");
      context.stroke();
    }
    if (terrain.curve) {
      const step = (across.high - across.low) / (terrain.curve.length - 1);
      pen.line(terrain.curve.map((value, n) => at(across.low + n * step, value)), { colour: "#b4c0cc", width: 3 });
    }
    const paths = tracks.map((track) => track.x.map((x, n) => at(x, track.y[n])));
    paths.forEach((points, n) => pen.line(points, problem.lines[n]));
    if (!terrain.curve) for (const point of optima) pen.mark(at(...terrain.plane.map((place) => point[place])), "star");
    paths.forEach((points, n) => tracks[n].status !== "diverged" && pen.mark(points.at(-1), "dot", problem.lines[n].colour));
    pen.mark(paths[0][0], "square");
  });
  pen.axes(box, across, up);
}

function drawCurves(pen, box, problem, { tracks, error, steps }) {
  const across = { name: "step", low: 0, high: steps };
  const errors = lasting(tracks, "error");
  const up = rangeOf(error, errors, error === "gap" || errors.every((value) => value === null || value > 0));
  const at = projection(box, across, up);
  const shown = (value) => (up.log && value !== null ? Math.max(value, NEGLIGIBLE) : value);
  pen.inside(box, () => {
    tracks.forEach((track, number) => {
      pen.line(track.step.map((step, n) => at(step, shown(track.error[n]))), problem.lines[number]);
    });
  });
  pen.axes(box, across, up);
}

export const endText = ({ status, step }) => (status === "diverged" ? `diverged by step ${step.at(-1)}` : status);

function drawKey(pen, box, problem, { tracks, picked, sides }) {
  const em = pen.em, pitch = Math.min(1.35 * em, (box.h - 2.8 * em) / tracks.length), most = box.w - 2.1 * em;
  pen.text("Click a map for the paths from there.", box.x, box.y + 0.5 * em, { colour: SOFT, most: box.w });
  const from = sides.map((name, n) => `${name} = ${numberText(picked[n], 5)}`).join(", ");
  pen.text(from, box.x, box.y + 1.9 * em, { weight: 600, most: box.w });
  tracks.forEach((track, n) => {
    const y = box.y + 2.7 * em + (n + 0.5) * pitch;
    pen.line([[box.x, y], [box.x + 1.7 * em, y]], problem.lines[n]);
    pen.text(`${problem.opt[n]}: ${endText(track)}`, box.x + 2.1 * em, y, { most, size: Math.min(0.87, pitch / em) });
  });
}

export function drawPaths(pen, { w, h }, problem, paths) {
  const em = pen.em, left = 5 * em, foot = 2.9 * em;
  let terrain, curves, key;
  if (w > 1.3 * h) {
    const side = Math.min(h - foot - 0.5 * em, 0.3 * w), y = 0.5 * em;
    terrain = { x: left, y, w: Math.min(1.3 * side, 0.3 * w), h: side };
    key = { x: w - 17.5 * em, y, w: 17 * em, h: side + foot };
    const x = paths.terrain ? terrain.x + terrain.w + left + em : left;
    curves = { x, y, w: key.x - x - 1.5 * em, h: side };
  } else {
    key = { x: left, y: 0.6 * em, w: w - left - em, h: Math.min(3.2 + 1.35 * paths.tracks.length, 12) * em };
    const y = key.y + key.h, room = h - y - 2 * foot - 0.6 * em;
    terrain = { x: left, y, w: key.w, h: Math.min(key.w, 0.62 * room) };
    curves = { x: left, y: y + terrain.h + foot + 0.3 * em, w: key.w, h: Math.min(key.w, room - terrain.h) };
    if (!paths.terrain) curves = terrain;
  }
  if (paths.terrain) drawTerrain(pen, terrain, problem, paths);
  if (curves.w > 4 * em) drawCurves(pen, curves, problem, paths);
  drawKey(pen, key, problem, paths);
}
