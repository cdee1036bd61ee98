// A view is all that a picture depends on: {func, opt, steps, x, y, values, colour, cells, picked}.
// `values` holds the sliders that have been moved, and `cells` is 0 for one in each pixel.

import { isRange } from "./scale.js";

export const SIDES = ["x", "y"];

/** The sliders that an axis of that name replaces. */
export function controlsOn(problem, name) {
  const keys = problem.axes.find(([axis]) => axis === name)?.[1] ?? [];
  return problem.controls.filter(({ key }) => keys.includes(key));
}

export function limitsOf(problem, name) {
  const controls = controlsOn(problem, name);
  return { least: Math.max(...controls.map((c) => c.least)), most: Math.min(...controls.map((c) => c.most)) };
}

export function wholeSide(problem, name) {
  const controls = controlsOn(problem, name), { least, most } = limitsOf(problem, name);
  const low = Math.max(least, Math.min(...controls.map((c) => c.low)));
  const high = Math.min(most, Math.max(...controls.map((c) => c.high)));
  return { name, low, high, log: controls.every((c) => c.scale === "log") };
}

export const valueOf = (view, control) => view.values[control.key] ?? control.value;

/** Where the sliders that the axes replace were standing. */
export const usualPick = (problem, view) => SIDES.map((side) => valueOf(view, controlsOn(problem, view[side].name)[0]));

/** A view of the problem, with as much of an earlier one as still applies. */
export function viewOf(problem, earlier = {}) {
  const values = Object.entries(earlier.values ?? {}).filter(([key]) => problem.controls.some((c) => c.key === key));
  const view = {
    func: problem.func,
    opt: problem.opt,
    steps: earlier.steps ?? problem.steps.value,
    values: Object.fromEntries(values),
    colour: problem.colours.includes(earlier.colour) ? earlier.colour : problem.colours[0],
    cells: earlier.cells ?? 0,
  };
  const kept = SIDES.every((side) => controlsOn(problem, earlier[side]?.name).length && isRange(earlier[side]));
  SIDES.forEach((side, n) => (view[side] = kept ? earlier[side] : wholeSide(problem, problem.firstAxes[n])));
  return { ...view, picked: (kept && earlier.picked) || usualPick(problem, view) };
}

/** The same for a function with another region: the ranges of its coordinates start afresh. */
export function moved(problem, view) {
  const values = Object.fromEntries(Object.entries(view.values).filter(([key]) => key.includes(".")));
  const fresh = viewOf(problem, { ...view, values, picked: null });
  for (const side of SIDES) {
    if (problem.variables.includes(fresh[side].name)) fresh[side] = wholeSide(problem, fresh[side].name);
  }
  return fresh;
}

export function toAddress({ func, opt, steps, x, y, values, colour, cells, picked }) {
  const side = ({ name, low, high, log }) => `${name}:${low}:${high}${log ? ":log" : ""}`;
  // A variant's name may hold a comma.
  const pairs = { func, opt: opt.map((name) => name.replaceAll(",", "\n")), across: side(x), up: side(y), steps, colour, cells, picked, ...values };
  return `#${new URLSearchParams(pairs)}`.replaceAll("%3A", ":").replaceAll("%2C", ",");
}

export function fromAddress(hash) {
  const { func, opt, across, up, steps, colour, cells, picked, ...values } = Object.fromEntries(new URLSearchParams(hash.slice(1)));
  const side = ([name, low, high, log]) => ({ name, low: Number(low), high: Number(high), log: log === "log" });
  const [x, y] = [across, up].map((text) => text && side(text.split(":")));
  const point = picked?.split(",").map(Number);
  return {
    ...{ func, opt: opt?.split(",").map((name) => name.replaceAll("\n", ",")), x, y, colour, values },
    steps: Number(steps) || undefined,
    cells: Number(cells) || 0,
    picked: point?.length === 2 && point.every(Number.isFinite) ? point : null,
  };
}
