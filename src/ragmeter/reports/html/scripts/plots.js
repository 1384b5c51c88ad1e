// Scales, and the plots that fit in a table's row.

import { h } from "./dom.js";
import { amount } from "./format.js";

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

export const SHARES = scaleOver([0, 1]);

export function ends(estimate) {
  return [estimate?.low, estimate?.mean, estimate?.high];
}

function offset(scale, value) {
  return `${Math.min(Math.max(scale.at(value), 0), 1) * 100}%`;
}

export function axis(scale, write = amount) {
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

/** A bar that is `share` of the full width. */
export function bar(share, tone = "") {
  return h(`div.bar.${tone}`, { "aria-hidden": "true" }, h("i", { "--share": `${share * 100}%` }));
}
