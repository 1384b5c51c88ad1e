// Scales, and the plots that fit in a table's row.

import { h } from "./dom.js";
import { amount } from "./format.js";

// Values that span this ratio or more are drawn on a logarithmic axis.
export const LOG_RATIO = 20;

/** A linear scale with round ticks that covers the values. `at` maps a value to 0..1. */
export function scaleOver(values, steps = 4) {
  const known = values.filter((value) => value != null);
  let [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  if (high - low < 1e-12) [low, high] = [Math.min(low, 0), Math.max(high, 0) || 1];
  const rough = (high - low) / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 2.5, 5, 10].map((each) => each * power).find((each) => each >= rough * 0.999);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
  return { ticks, at: (value) => (value / step - first) / (last - first) };
}

/** A scale for differences, with zero in its middle and two steps to each side. */
export function scaleAroundZero(values) {
  const half = (Math.max(0, ...values.map(Math.abs)) || 0.1) / 2;
  const power = 10 ** Math.floor(Math.log10(half));
  const step = [1, 1.5, 2, 2.5, 3, 4, 5, 10]
    .map((each) => each * power)
    .find((each) => each >= half);
  return { ticks: [-2, -1, 0, 1, 2].map((at) => at * step), at: (value) => 0.5 + value / step / 4 };
}

/** A logarithmic scale if the values span a wide ratio, or else undefined. */
export function logScaleOver(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  if (!(least > 0 && most / least >= LOG_RATIO)) return undefined;
  const [first, last] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const marks = Array.from({ length: last - first + 1 }, (_, at) => first + at).flatMap((power) =>
    [1, 2, 5].map((digit) => Number(`${digit}e${power}`)),
  );
  const [low, high] = [marks.findLast((each) => each <= least), marks.find((each) => each >= most)];
  const ticks = marks.filter((each) => each >= low && each <= high);
  return { ticks, at: (value) => Math.log(value / low) / Math.log(high / low) };
}

export const SHARES = scaleOver([0, 1]);

export function ends(estimate) {
  return [estimate?.low, estimate?.mean, estimate?.high];
}

function offset(scale, value) {
  return `${Math.min(Math.max(scale.at(value), 0), 1) * 100}%`;
}

function axis(scale, write = amount) {
  const tick = (value) => h("span", { "--at": offset(scale, value) }, write(value));
  return h("div.axis", { "aria-hidden": "true" }, scale.ticks.map(tick));
}

/** The heading of a column of plots. */
export function axisHeading(scale, write) {
  return [h("span.unseen", "Plot"), axis(scale, write)];
}

/** A mean with its interval. `rules` are values to mark, such as zero or a threshold. */
export function intervalPlot({ mean, low, high }, scale, { tone = "", rules = [] } = {}) {
  const mark = (name, value) => h(`i.${name}`, { "--at": offset(scale, value) });
  return h(
    `div.track.${tone}`,
    { "aria-hidden": "true" },
    scale.ticks.map((value) => mark("tick", value)),
    rules.filter((value) => value != null).map((value) => mark("rule", value)),
    low != null && h("i.range", { "--at": offset(scale, low), "--to": offset(scale, high) }),
    mean != null && mark("dot", mean),
  );
}

/** An interval plot that stands by itself, and so has its own axis. */
export function lonePlot(estimate, scale, { write, ...style } = {}) {
  return h("div.lone-plot", intervalPlot(estimate, scale, style), axis(scale, write));
}

/** A bar that is `share` of the full width. */
export function bar(share, tone = "") {
  return h(`div.bar.${tone}`, { "aria-hidden": "true" }, h("i", { "--share": `${share * 100}%` }));
}
