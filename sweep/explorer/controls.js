// The fields beside the maps. Text goes into the page only as text nodes.

import { clamp, digitsOf, isRange, numberText, shareOf, valueAt } from "./scale.js";
import { SIDES, controlsOn, usualPick, valueOf, wholeSide } from "./view.js";

const MOST_COORDINATES = 12, NOTCHES = 500, CELLS = [64, 128, 256, 512, 1024, 2048];

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** `restore` puts the value in use back in the field, once the message goes. */
function mistake(field, restore) {
  const element = make("p", { className: "mistake", role: "alert", restore });
  element.dataset.field = field;
  return element;
}

export function showMistake(field, message) {
  const place = [...document.querySelectorAll(".mistake")].find((item) => item.dataset.field === field) ?? $("notice");
  place.textContent = message;
  place.closest("details")?.setAttribute("open", "");
  if (place !== $("notice")) place.scrollIntoView({ block: "nearest" });
}

/** A formula that is being mended keeps its message, unless `all` go. */
export function clearMistakes(all = false) {
  for (const item of document.querySelectorAll(".mistake:not(:empty)")) {
    if (all || item.dataset.field !== "func") item.textContent = "";
    item.restore?.();
  }
  $("notice").classList.remove("command");
}

const choices = (names) => names.map((name) => new Option(name, name));

/** A field for a number, which hands on only numbers. */
function numberField(field, properties, entered) {
  const input = make("input", { type: "text", inputMode: "decimal", autocomplete: "off", ...properties });
  input.onchange = () => {
    const value = Number(input.value.replace("−", "-").trim() || NaN);
    if (Number.isFinite(value)) entered(value);
    else showMistake(field, `'${input.value}' is not a number.`);
  };
  return input;
}

function slider({ key, name, owner, low, high, scale }, value, changed, round = (number) => number) {
  // A momentum's useful values crowd towards 1.
  const warp = scale === "complement" ? (number) => 1 - number : (number) => number;
  const range = { low: warp(low), high: warp(high), log: scale !== "linear" };
  const ariaLabel = owner ? `${owner} ${name}` : name;
  const handle = make("input", { type: "range", id: `slide-${key}`, min: 0, max: NOTCHES, ariaLabel });
  const show = (number) => {
    const share = shareOf(range, warp(number));
    handle.value = NOTCHES * (Number.isNaN(share) ? +(scale === "complement") : clamp(share, 0, 1));
  };
  const field = numberField(key, { id: `value-${key}`, ariaLabel }, (number) => {
    show(number);
    changed(number);
  });
  handle.oninput = () => {
    const short = Number(valueAt(range, handle.value / NOTCHES).toPrecision(3));
    field.value = numberText(round(clamp(warp(short), low, high)));
    changed(Number(field.value));
  };
  const restore = () => {
    field.value = numberText(Number(value()), 6);
    show(value());
  };
  restore();
  return make("div", { className: "slider" }, make("label", { htmlFor: field.id, title: name }, name), handle, field, mistake(key, restore));
}

function axisRow(side, problem, current, change) {
  const other = side === "x" ? "y" : "x", range = () => current()[side], word = side === "x" ? "Across" : "Up";
  const name = make("select", { id: `${side}-name`, ariaLabel: word }, ...choices(problem.axes.map(([axis]) => axis)));
  name.value = range().name;
  name.onchange = () => {
    // The picked start stays the start when a parameter takes its axis.
    const view = current(), values = { ...view.values };
    SIDES.forEach((s, n) => problem.variables.includes(view[s].name) && (values[view[s].name] = view.picked[n]));
    const swapped = name.value === view[other].name;
    const sides = swapped ? { x: view.y, y: view.x } : { [side]: wholeSide(problem, name.value) };
    change({ ...sides, values, picked: usualPick(problem, { ...view, ...sides, values }) }, true);
  };
  // An end that passes the other waits for that one to be typed too.
  let typed = {};
  const ends = ["low", "high"].map((end) =>
    numberField(side, { id: `${side}-${end}`, ariaLabel: `${word}, ${end} end` }, (value) => {
      const wanted = { ...range(), ...(typed = { ...typed, [end]: value }) };
      if (!isRange(wanted)) return showMistake(side, `the second end must be above the first${wanted.log ? ", and both above 0" : ""}.`);
      typed = {};
      change({ [side]: wanted });
    }),
  );
  const log = make("input", { type: "checkbox", id: `${side}-log` });
  log.onchange = () => {
    const high = log.checked && range().high <= 0 ? 1 : range().high;
    change({ [side]: { ...range(), low: log.checked && range().low <= 0 ? high / 1000 : range().low, high, log: log.checked } });
  };
  const label = make("label", {}, log, "log");
  return make("div", { className: "axis" }, side === "x" ? "→" : "↑", name, ...ends, label, mistake(side, () => (typed = {})));
}

/** What a gesture can change, without rebuilding a field that is in use. */
export function updateControls(view) {
  for (const side of SIDES) {
    for (const end of ["low", "high"]) $(`${side}-${end}`).value = numberText(view[side][end], digitsOf(view[side]));
    $(`${side}-log`).checked = view[side].log;
  }
  for (const button of $("colours").children) button.ariaChecked = button.textContent === view.colour;
}

/** `change` takes part of a view, and `choose` another function or other optimizers. */
export function buildControls(problem, current, change, choose) {
  const view = current(), focused = document.activeElement?.id;
  const opened = new Set([...document.querySelectorAll("details[open]")].map(({ id }) => id));
  const onAxes = SIDES.flatMap((side) => controlsOn(problem, view[side].name));
  const sliders = (owner) =>
    problem.controls
      .filter((control) => control.owner === owner && !onAxes.includes(control))
      .slice(0, owner ? undefined : MOST_COORDINATES)
      .map((control) => {
        const changed = (value) => change({ values: { ...current().values, [control.key]: value } });
        return slider({ ...control, name: (owner ? "" : "start ") + control.name }, () => valueOf(current(), control), changed);
      });
  const folded = (id, rows, shown) =>
    rows.length > shown + 1
      ? [...rows.slice(0, shown), make("details", { id, open: opened.has(id) }, make("summary", {}, `${rows.length - shown} more`), ...rows.slice(shown))]
      : rows;

  $("func").value = $("title").textContent = problem.func;
  document.title = `${problem.func} · basinsweep`;
  $("func").onchange = () => choose({ func: $("func").value });
  $("functions").replaceChildren(...choices(problem.functions));
  $("functions").value = problem.func;
  $("functions").onchange = () => choose({ func: $("functions").value });
  $("colours").replaceChildren(...problem.colours.map((colour) => make("button", { role: "radio", onclick: () => change({ colour }) }, colour)));
  $("axes").replaceChildren(...SIDES.map((side) => axisRow(side, problem, current, change)));
  const steps = slider({ ...problem.steps, key: "steps", name: "steps", scale: "log" }, () => current().steps, (steps) => change({ steps }), Math.round);
  $("general").replaceChildren(steps, ...folded("more-start", sliders(""), 2));
  $("optimizers").replaceChildren(
    ...problem.opt.map((name, number) => {
      const sample = make("i"), onclick = () => choose({ opt: problem.opt.filter((kept) => kept !== name) });
      sample.style.background = problem.lines[number].colour;
      const remove = make("button", { ariaLabel: `Remove ${name}`, title: "Remove", hidden: problem.opt.length < 2, onclick }, "✕");
      return make("section", {}, make("h2", {}, sample, name, remove), mistake(name), ...folded(`more-${name}`, sliders(name), problem.opt.length > 2 ? 3 : 8));
    }),
  );
  $("add").replaceChildren(new Option("Add an optimizer…", ""), ...choices(problem.optimizers.filter((name) => !problem.opt.includes(name))));
  $("add").onchange = () => $("add").value && choose({ opt: [...problem.opt, $("add").value] });
  const counts = [...new Set([...CELLS, view.cells])].filter((count) => count > 1 && count <= problem.mostCells).sort((a, b) => a - b);
  $("cells").replaceChildren(new Option("To the pixel", 0), ...counts.map((count) => new Option(`${count} × ${count}`, count)));
  $("cells").value = counts.includes(view.cells) ? view.cells : 0;
  $("cells").onchange = () => change({ cells: Number($("cells").value) });
  updateControls(view);
  if (focused) $(focused)?.focus();
}
