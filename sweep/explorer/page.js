// The page's state: the view that is wanted, and the replies that are shown meanwhile.

import { $, buildControls, clearMistakes, make, showMistake, updateControls } from "./controls.js";
import { CENTRE, watch } from "./gestures.js";
import { connect } from "./link.js";
import { arrange, drawMaps, layerOf, sharesText } from "./maps.js";
import { drawPaths, endText } from "./paths.js";
import { Pen, place } from "./pen.js";
import { clamp, narrowest, numberText, part, valueAt } from "./scale.js";
import { SIDES, controlsOn, fromAddress, limitsOf, moved, toAddress, valueOf, viewOf, wholeSide } from "./view.js";

let problem, view, layout;
let accepted = null; // the last view that the server drew, to return to after a mistake
let wanted = null; // what to show once its problem has been checked
let newest = null, sharp = null; // layers: the last, and a finer one that outlasts a pan or a zoom
let paths = null, pathsAsked = "", pointer = null, addressTimer = null;
const stale = new Set(), awaited = new Set(); // canvases to draw, and replies besides the map's

const cellCount = () => clamp(view.cells || Math.round(layout.side * devicePixelRatio), 2, problem.mostCells);
const request = (more) => ({ ...view, cells: cellCount(), ...more });
const cellAt = (shares) => shares.map((share) => clamp(Math.floor(share * cellCount()), 0, cellCount() - 1));
const runsOf = ({ func, opt, steps, values, x, y }) => JSON.stringify([func, opt, steps, values, x.name, y.name]);
const contentOf = (shown) => runsOf(shown) + [shown.colour, shown.x.log, shown.y.log];
const cellSize = ({ view: { x, y, cells }, stride }) => Math.sqrt(x.high - x.low) * Math.sqrt(y.high - y.low) * stride / cells;

const channel = connect(
  () => open(fromAddress(location.hash)),
  ({ reason }) => {
    document.body.dataset.state = "stopped";
    showMistake("", reason || "The explorer has stopped. Start it again, and open its new address.");
  },
);

const problems = channel("problem", (reply, asked, latest) => {
  if (!latest) return;
  awaited.delete("problem");
  if (reply.refused) {
    if (problem) showStatus();
    else if (asked.func || asked.opt) open({});
    return showMistake(problem ? reply.field || ("opt" in wanted.change ? "opt" : "func") : "", reply.refused);
  }
  const region = (item) => JSON.stringify(item.controls.filter(({ owner }) => !owner).map((c) => [c.low, c.high]));
  const earlier = wanted.view ?? view;
  view = wanted.view || region(reply) === region(problem) ? viewOf(reply, earlier) : moved(reply, earlier);
  problem = reply;
  accepted = newest = sharp = paths = null;
  pathsAsked = "";
  for (const item of [maps, points, tracks]) item.forget();
  $("panels").replaceChildren(...problem.opt.map(panel));
  buildControls(problem, () => view, change, choose);
  resize();
});

const maps = channel("map", (reply, asked, latest, pixels) => {
  if (reply.refused) return latest && refuse(reply);
  if (newest && (!sharp || cellSize(newest) <= cellSize(sharp) || newest.progress === 1)) sharp = newest;
  newest = layerOf(reply, asked, pixels);
  newest.whole = latest && reply.progress === 1;
  if (newest.whole || (sharp && contentOf(sharp.view) !== contentOf(asked))) sharp = null;
  if (latest) accepted = view;
  if (latest && pathsAsked !== runsOf(view) + view.picked) askPaths({});
  redraw("maps", ...(paths ? [] : ["paths"]));
});

const points = channel("point", (reply) => {
  if (!pointer || reply.refused) return;
  $("tip").replaceChildren(...reply.rows.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text)]));
  $("tip").hidden = false;
  placeTip();
});

const tracks = channel("paths", (reply, asked, latest) => {
  if (latest) awaited.delete("paths");
  paths = reply.refused ? null : { ...reply, steps: asked.steps, sides: [asked.x.name, asked.y.name] };
  if (paths && asked.cell && latest) {
    view = { ...view, picked: reply.picked };
    pathsAsked = runsOf(asked) + view.picked;
    writeAddress();
  }
  redraw("maps", "paths");
});

function askPaths(more) {
  pathsAsked = runsOf(view) + view.picked;
  awaited.add("paths");
  document.body.dataset.state = "busy";
  tracks.ask(request(more));
}

function open(earlier) {
  wanted = { view: earlier, change: {} };
  problems.ask({ func: earlier.func, opt: earlier.opt });
}

function choose(change) {
  clearMistakes(true);
  wanted = { change };
  awaited.add("problem");
  showStatus();
  problems.ask({ func: view.func, opt: view.opt, ...change });
}

function refuse({ field, refused }) {
  const usual = viewOf(problem), last = accepted ?? usual;
  if (JSON.stringify(view) !== JSON.stringify(last)) {
    const renamed = !accepted || SIDES.some((side) => view[side].name !== last[side].name);
    view = last;
    if (renamed) buildControls(problem, () => view, change, choose);
    compute();
  } else document.body.dataset.state = "done";
  showMistake(field, refused);
}

function change(changes, rebuild = false) {
  view = { ...view, ...changes };
  clearMistakes();
  if (rebuild) buildControls(problem, () => view, change, choose);
  else updateControls(view);
  compute();
}

function compute() {
  for (const side of SIDES) {
    // More cells, or a pan to larger numbers, may need more room than the view has.
    const excess = narrowest(view[side], cellCount(), problem.dtype) / (view[side].high - view[side].low);
    if (excess > 1.02) {
      view = { ...view, [side]: part(view[side], 0.5 - excess / 2, 0.5 + excess / 2, limitsOf(problem, view[side].name)) };
    }
  }
  if (newest) newest.whole = false;
  document.body.dataset.state = "busy";
  maps.ask(request());
  point(null);
  writeAddress();
  redraw("maps");
}

function move(from, to, factors) {
  const room = SIDES.map((side) => (view[side].high - view[side].low) / narrowest(view[side], cellCount(), problem.dtype));
  const most = Math.min(...room.filter((_, n) => factors[n] > 1));
  const [x, y] = SIDES.map((side, n) => {
    const factor = Math.min(factors[n], most < 1.02 ? 1 : most);
    return part(view[side], from[n] - to[n] / factor, from[n] + (1 - to[n]) / factor, limitsOf(problem, view[side].name));
  });
  change({ x, y });
}

function reset() {
  change({ x: wholeSide(problem, view.x.name), y: wholeSide(problem, view.y.name) });
}

function panel(_, number) {
  const map = make("div", { className: "map", tabIndex: 0, role: "img" }, make("i", { hidden: true }));
  watch(map, { move, reset, point: (...at) => point(...at, number), pick });
  return map;
}

function pick(shares) {
  // The cell's exact values come back with its paths.
  view = { ...view, picked: SIDES.map((side, n) => valueAt(view[side], shares[n])) };
  askPaths({ cell: cellAt(shares) });
  redraw("maps");
}

function point(shares, event, number) {
  pointer = shares && event;
  for (const ring of document.querySelectorAll(".map i")) {
    ring.hidden = !shares;
    if (shares) Object.assign(ring.style, { left: `${100 * shares[0]}%`, top: `${100 * (1 - shares[1])}%` });
  }
  if (!shares) {
    points.forget();
    $("tip").hidden = true;
    return;
  }
  points.ask(request({ cell: cellAt(shares), map: number }));
  placeTip();
}

function placeTip() {
  const { offsetWidth, offsetHeight, style } = $("tip"), gap = 1.2 * layout.em;
  const beside = (at, size, room) => `${at + gap + size < room ? at + gap : Math.max(0, at - gap - size)}px`;
  style.left = beside(pointer.clientX, offsetWidth, innerWidth);
  style.top = beside(pointer.clientY, offsetHeight, innerHeight);
}

function writeAddress() {
  addressTimer ??= setTimeout(() => {
    addressTimer = null;
    history.replaceState(null, "", toAddress(view));
  }, 120); // browsers refuse to do it at every frame
}

function resize() {
  if (!problem) return;
  const em = parseFloat(getComputedStyle(document.documentElement).fontSize);
  layout = arrange(problem.opt.length, $("stage").clientWidth, $("stage").clientHeight, em);
  layout.panels.forEach((box, number) => place($("panels").children[number], box));
  compute();
  redraw("paths");
}

function facts() {
  const fixed = problem.controls.filter(({ owner, name }) => !owner && name !== view.x.name && name !== view.y.name);
  const start = fixed.slice(0, 3).map((control) => `${control.name} = ${numberText(Number(valueOf(view, control)), 4)}`);
  const from = fixed.length ? [`from ${start.join(", ")}${fixed.length > 3 ? ", …" : ""}`] : [];
  return [`${view.steps.toLocaleString("en")} steps`, ...from, ...problem.notes];
}

function showStatus() {
  if (document.body.dataset.state === "stopped") return;
  const count = cellCount(), runs = (count * count * problem.opt.length).toLocaleString("en");
  const compiling = !newest || awaited.has("problem");
  $("status").textContent = $("status").title = [compiling ? "Compiling…" : `${runs} runs`, ...facts()].join(" · ");
  $("progress").style.width = `${100 * Math.max(newest?.progress < 1 ? newest.progress : 0, 0.02)}%`;
  document.body.dataset.state = newest?.whole && !awaited.size ? "done" : "busy";
  const deepest = SIDES.some((side) => view[side].high - view[side].low < 1.03 * narrowest(view[side], count, problem.dtype));
  if (deepest) showMistake("", `This is the limit of ${problem.dtype}: any closer, and neighbouring cells would be the same number.`);
}

/** Beside an optimizer's name: its first slider and those that were moved, or an axis that it lacks. */
function noteOn(owner) {
  const [across, up] = SIDES.map((side) => controlsOn(problem, view[side].name));
  const lacking = SIDES.filter((_, n) => ![across, up][n].some((c) => c.owner === owner || !c.owner));
  const free = problem.controls.filter((c) => c.owner === owner && !across.includes(c) && !up.includes(c));
  const first = problem.controls.find((c) => c.owner === owner);
  const named = free.filter((c) => c === first || c.key in view.values);
  return [
    ...lacking.map((side) => `has no ${view[side].name}`),
    ...named.map((c) => `${c.name} = ${numberText(Number(valueOf(view, c)), 4)}`),
  ].join(", ");
}

function redraw(...parts) {
  if (!stale.size) requestAnimationFrame(draw);
  for (const name of parts) stale.add(name);
}

function draw() {
  const due = new Set(stale);
  stale.clear();
  if (due.has("paths")) {
    const pen = new Pen($("paths"), layout.paths, layout.em);
    if (paths) drawPaths(pen, layout.paths, problem, paths);
    else if (awaited.has("paths")) pen.text("Tracing…", layout.paths.w / 2, layout.paths.h / 2, { align: "center" });
    $("paths").ariaLabel = paths?.tracks.map((track, n) => `${problem.opt[n]}: ${endText(track)}`).join(", ") ?? "";
  }
  const same = (layer) => layer && SIDES.every((side) => ["name", "log"].every((key) => layer.view[side][key] === view[side][key]));
  const layers = [newest, sharp].filter(same).sort((a, b) => cellSize(b) - cellSize(a));
  const notes = problem.opt.map(noteOn);
  drawMaps(new Pen($("maps"), layout.maps, layout.em), layout, { problem, view, layers, newest, paths, notes });
  [...$("panels").children].forEach((map, n) => (map.ariaLabel = `${problem.opt[n]}: ${sharesText(newest?.shares[n] ?? [])}`));
  showStatus();
  if (newest && !newest.drawn) {
    newest.drawn = true;
    $("maps").dispatchEvent(new CustomEvent("picture", { detail: { view: newest.view, whole: newest.whole } }));
  }
}

$("in").onclick = () => move(CENTRE, CENTRE, [2, 2]);
$("out").onclick = () => move(CENTRE, CENTRE, [0.5, 0.5]);
$("home").onclick = reset;

$("copy").onclick = async () => {
  if (!newest) return;
  try {
    await navigator.clipboard.writeText(newest.command);
    $("copy").textContent = "Copied";
    setTimeout(() => ($("copy").textContent = "Copy command"), 1500);
  } catch {
    showMistake("", newest.command); // a frame in a notebook may be denied the clipboard
    $("notice").classList.add("command");
  }
};

$("save").onclick = () => {
  const sheet = make("canvas"), top = Math.round(2.5 * layout.em), { clientWidth: w, clientHeight: h } = $("stage");
  const pen = new Pen(sheet, { x: 0, y: 0, w, h: h + top }, layout.em);
  pen.text(`${problem.func}: ${facts().join(", ")}`, w / 2, top / 2, { align: "center", size: 1.15, weight: 600, most: w });
  pen.context.resetTransform();
  for (const name of ["maps", "paths"]) {
    pen.context.drawImage($(name), ...[layout[name].x, layout[name].y + top].map((at) => Math.round(at * devicePixelRatio)));
  }
  const download = `${problem.func.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 32).replace(/^-|-$/g, "") || "map"}.png`;
  make("a", { href: sheet.toDataURL("image/png"), download }).click();
};

new ResizeObserver(resize).observe($("stage"));
addEventListener("hashchange", () => open(fromAddress(location.hash)));
