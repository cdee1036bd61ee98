// Pointer and keyboard on one map. Places are shares of the map, from its lower left corner.

const CLICK_PIXELS = 4, WHEEL_PIXELS = [1, 33, 400]; // by deltaMode
const ARROWS = { ArrowLeft: [0.1, 0], ArrowRight: [-0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] };
export const CENTRE = [0.5, 0.5];

/** `move(from, to, factors)` takes one place to another, and magnifies around it. */
export function watch(map, { move, point, pick, reset }) {
  const down = new Map();
  let pressed = null;
  const placeOf = ({ clientX, clientY }) => {
    const box = map.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (box.bottom - clientY) / box.height];
  };
  // The middle of the fingers, and the distance between them.
  const grip = () => {
    const [one, other = one] = down.values();
    return [one.map((share, n) => (share + other[n]) / 2), Math.hypot(one[0] - other[0], one[1] - other[1]) || 1];
  };

  map.onpointerdown = (event) => {
    if (event.button) return;
    map.setPointerCapture(event.pointerId);
    down.set(event.pointerId, placeOf(event));
    pressed = down.size === 1 ? event : null;
  };
  map.onpointermove = (event) => {
    if (!down.has(event.pointerId)) return point(placeOf(event), event);
    if (pressed && Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) < CLICK_PIXELS) return;
    pressed = null;
    map.classList.add("dragged");
    const [from, before] = grip();
    down.set(event.pointerId, placeOf(event));
    const [to, after] = grip();
    move(from, to, [after / before, after / before]);
  };
  map.onpointerup = map.onpointercancel = (event) => {
    if (pressed && event.type === "pointerup") pick(placeOf(pressed));
    pressed = null;
    down.delete(event.pointerId);
    map.classList.remove("dragged");
  };
  map.onpointerleave = () => point(null);
  map.ondblclick = (event) => move(placeOf(event), placeOf(event), [3, 3]);
  map.onwheel = (event) => {
    event.preventDefault();
    // A pinch on a touchpad arrives as a slow wheel with Ctrl held.
    const pixels = (event.deltaY || event.shiftKey * event.deltaX) * WHEEL_PIXELS[event.deltaMode];
    const factor = 2 ** Math.max(-2, Math.min(2, -pixels / (event.ctrlKey ? 60 : 240)));
    move(placeOf(event), placeOf(event), [event.altKey ? 1 : factor, event.shiftKey ? 1 : factor]);
  };
  map.onkeydown = (event) => {
    const { key } = event, factor = { "+": 2, "=": 2, "-": 0.5 }[key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (ARROWS[key]) move([0, 0], ARROWS[key], [1, 1]);
    else if (factor) move(CENTRE, CENTRE, [factor, factor]);
    else if (key === "Enter") pick(CENTRE);
    else if (key === "0") reset();
    else return;
    event.preventDefault();
  };
}
