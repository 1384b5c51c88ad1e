// Where the reader is, kept in the address after "#", so that every view has a link.

import { h } from "./dom.js";

// A notebook's frame has no address of its own to keep.
const hasAddress = location.protocol !== "about:";

let address = new URLSearchParams(location.hash.slice(1));
let onMove = () => {};

export function param(name) {
  return address.get(name) ?? "";
}

/** The current parameters with some changed. An empty value removes one. */
export function changed(changes) {
  return { ...Object.fromEntries(address), ...changes };
}

export function query(params) {
  return new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
}

/** Move. With `replace`, the Back button skips the place that is left. */
export function go(params, { replace = false } = {}) {
  address = new URLSearchParams(query(params));
  if (hasAddress && !replace) history.replaceState({ scrolled: scrollY }, "");
  if (hasAddress) history[replace ? "replaceState" : "pushState"](null, "", `#${address}`);
  onMove();
}

export function link(spec, params, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(params);
  };
  return h(spec, { href: `#${query(params)}`, onclick }, ...children);
}

/** How far the page was scrolled when the reader left it, if Back has led here. */
export function scrolledBefore() {
  return (hasAddress && history.state?.scrolled) || 0;
}

/** The parameters of a place within the open run or comparison. */
export function inRun(params) {
  const open = ["run", "base", "candidate", "pair"].map((name) => [name, param(name)]);
  return { ...Object.fromEntries(open), ...params };
}

export function watchAddress(listener) {
  onMove = listener;
  if (hasAddress) history.scrollRestoration = "manual";
  addEventListener("popstate", () => {
    address = new URLSearchParams(location.hash.slice(1));
    onMove();
  });
  onMove();
}
