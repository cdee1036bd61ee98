// A range is {low, high, log}. These keep their precision however narrow it is.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const isRange = ({ low, high, log }) => high - low > 0 && high - low < 1e150 && (low > 0 || !log);

const logRatio = (value, base) =>
  Math.abs(value / base - 1) < 0.5 ? Math.log1p((value - base) / base) : Math.log(value / base);

/** How far along the range a value is, from 0 to 1. */
export const shareOf = ({ low, high, log }, value) =>
  log ? logRatio(value, low) / logRatio(high, low) : (value - low) / (high - low);

export function valueAt({ low, high, log }, share) {
  if (!log) return low + (high - low) * share;
  const power = share * logRatio(high, low);
  return Math.abs(power) < 0.5 ? low + low * Math.expm1(power) : low * Math.exp(power);
}

/** The part between two shares, slid or cut to stay between `least` and `most`. */
export function part(range, from, to, { least, most }) {
  if (range.log) least = Math.max(least, Math.min(1e-30, range.low));
  const [first, last] = [shareOf(range, least), shareOf(range, most)];
  const slide = Math.max(first - from, 0) + Math.min(last - to, 0);
  const [low, high] = [from, to].map((share) => clamp(valueAt(range, share + slide), least, most));
  return to - from < last - first ? { ...range, low, high } : { ...range, low: least, high: most };
}

/** The narrowest span in which that many cells are all different numbers. */
export function narrowest({ low, high }, cells, dtype) {
  const [bits, smallest] = dtype === "float32" ? [23, 1e-30] : [52, 1e-290];
  const size = Math.max(Math.abs(low), Math.abs(high), smallest);
  return 1.5 * cells * 2 ** (Math.floor(Math.log2(size)) - bits);
}

export function numberText(value, digits = 12) {
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e6) ? rounded.toExponential().replace("e+", "e") : `${rounded}`;
}

/** Enough digits to tell a range's ends apart, and two more. */
export const digitsOf = ({ low, high }) =>
  clamp(Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low))) + 3, 3, 17);

const signed = (value, digits) => numberText(value, digits).replaceAll("-", "−");

/** Round values as [share, label]. Long ones count from an offset, which `suffix` gives. */
export function ticks(range, most) {
  const { low, high } = range, found = [];
  if (range.log && high > 8 * low) {
    const [first, last] = [Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))];
    const decades = Math.log10(high) - Math.log10(low), stride = Math.ceil(decades / most);
    for (let power = Math.floor(first / stride) * stride; power <= last; power += stride) {
      for (const digit of 2 * decades < most ? [1, 3] : [1]) found.push(Number(`${digit}e${power}`));
    }
    const inside = found.filter((value) => value >= low && value <= high);
    return { suffix: "", marks: inside.map((value) => [shareOf(range, value), signed(value)]) };
  }
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = unit * [1, 2, 5, 10].find((factor) => (factor * unit * most) / (high - low) > 0.999);
  const digits = digitsOf(range), offset = digits > 6 ? Number(low.toPrecision(digits - 3)) : 0;
  for (let n = Math.ceil((low - offset) / step); n * step <= high - offset; n++) found.push(n * step);
  return {
    suffix: offset ? ` ${offset > 0 ? "−" : "+"} ${signed(Math.abs(offset), 17)}` : "",
    marks: found.map((value) => [shareOf(range, offset + value), signed(value, 8)]),
  };
}
