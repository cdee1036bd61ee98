// Drawing on a canvas, in CSS pixels. A box is {x, y, w, h}, and `em` is the lettering's size.

import { clamp, shareOf, ticks } from "./scale.js";

export const INK = "#1c2430", SOFT = "#5b6675";

export function place(element, { x, y, w, h }) {
  Object.assign(element.style, { left: `${x}px`, top: `${y}px`, width: `${w}px`, height: `${h}px` });
}

export class Pen {
  constructor(canvas, box, em) {
    const [width, height] = [box.w, box.h].map((size) => Math.max(1, Math.round(size * devicePixelRatio)));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    place(canvas, box);
    this.em = em;
    this.context = canvas.getContext("2d");
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.fill({ x: 0, y: 0, w: box.w + 1, h: box.h + 1 }, "white");
  }

  fill({ x, y, w, h }, colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(x, y, w, h);
  }

  outline({ x, y, w, h }, colour = "#98a4b0") {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: 1 });
    this.context.strokeRect(x - 0.5, y - 0.5, w + 1, h + 1);
  }

  width(text, size = 0.87, weight = 400) {
    this.context.font = `${weight} ${size * this.em}px system-ui, "Segoe UI", Roboto, Arial, sans-serif`;
    return this.context.measureText(text).width;
  }

  /** Returns its width. What is wider than `most` is cut short. */
  text(text, x, y, { align = "left", colour = INK, size, weight, most = Infinity, turned } = {}) {
    const context = this.context;
    for (let kept = Math.min(text.length, 200); this.width(text, size, weight) > most && kept > 1; ) {
      text = `${text.slice(0, --kept)}…`;
    }
    const width = this.width(text, size, weight);
    context.save();
    Object.assign(context, { textAlign: align, textBaseline: "middle", fillStyle: colour });
    context.translate(x, y);
    if (turned) context.rotate(-Math.PI / 2);
    context.fillText(text, 0, 0);
    context.restore();
    return width;
  }

  inside({ x, y, w, h }, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(x, y, w, h);
    this.context.clip();
    draw();
    this.context.restore();
  }

  /** A point that is null breaks the line. */
  line(points, { colour, dashes = [], width = 0.13 * this.em }) {
    const context = this.context;
    // Dashes cost time by their number, and a run that oscillates draws a very long line.
    let last = null, length = 0;
    context.beginPath();
    for (const point of points) {
      const step = point && last && Math.hypot(point[0] - last[0], point[1] - last[1]);
      if (step !== null && step < 0.5) continue;
      if (point) context[last ? "lineTo" : "moveTo"](...point);
      [last, length] = [point, length + step];
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "bevel" });
    context.setLineDash(length < 5000 ? dashes.map((dash) => dash * width) : []);
    context.stroke();
    context.setLineDash([]);
  }

  /** The report's marks: a star for an optimum, a square for a start, a dot for an end. */
  mark(point, shape, colour = "white") {
    if (!point) return;
    const [corners, radius] = { star: [10, 0.55], square: [4, 0.36], dot: [16, 0.24] }[shape];
    this.context.beginPath();
    for (let n = 0; n < corners; n++) {
      const reach = radius * this.em * (shape === "star" && n % 2 ? 0.42 : 1);
      const angle = (2 * Math.PI * (n + (shape === "square") / 2)) / corners;
      this.context.lineTo(point[0] + reach * Math.sin(angle), point[1] - reach * Math.cos(angle));
    }
    this.context.closePath();
    Object.assign(this.context, { fillStyle: colour, strokeStyle: "black", lineWidth: 1 });
    this.context.fill();
    this.context.stroke();
  }

  /** A frame with ticks and names, along the sides that are given. */
  axes(box, across, up) {
    const em = this.em, bottom = box.y + box.h;
    this.outline(box);
    if (across) {
      const { marks, suffix } = ticks(across, Math.max(2, box.w / (4.6 * em)));
      for (const [share, label] of marks) {
        const x = box.x + share * box.w, half = this.width(label) / 2 - 0.3 * em;
        this.fill({ x: x - 0.5, y: bottom + 1, w: 1, h: 0.25 * em }, SOFT);
        this.text(label, clamp(x, box.x + half, box.x + box.w - half), bottom + 0.9 * em, { align: "center", colour: SOFT });
      }
      this.text(across.name + suffix, box.x + box.w / 2, bottom + 1.95 * em, { align: "center" });
    }
    if (up) {
      const { marks, suffix } = ticks(up, Math.max(2, box.h / (2.8 * em)));
      const widest = Math.max(em, ...marks.map(([, label]) => this.width(label)));
      for (const [share, label] of marks) {
        const y = bottom - share * box.h;
        this.fill({ x: box.x - 1 - 0.25 * em, y: y - 0.5, w: 0.25 * em, h: 1 }, SOFT);
        this.text(label, box.x - 0.45 * em, y, { align: "right", colour: SOFT });
      }
      const x = Math.max(0.5 * em, box.x - widest - 1.2 * em);
      this.text(up.name + suffix, x, box.y + box.h / 2, { align: "center", turned: true });
    }
  }
}

/** From values to a point in the box. One far outside is drawn nearer, in the same direction. */
export const projection = (box, across, up) => (x, y) => {
  if (x === null || y === null) return null;
  const [right, high] = [shareOf(across, x) - 0.5, shareOf(up, y) - 0.5];
  if (!Number.isFinite(right + high)) return null;
  const shrink = Math.max(1, Math.abs(right) / 1000, Math.abs(high) / 1000);
  return [box.x + (0.5 + right / shrink) * box.w, box.y + (0.5 - high / shrink) * box.h];
};
