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

/** The parameters of a place within the open run. */
export function inRun(params) {
  return { run: param("run"), ...params };
}

export function watchAddress(listener) {
  onMove = listener;
  addEventListener("popstate", () => {
    address = new URLSearchParams(location.hash.slice(1));
    onMove();
  });
  onMove();
}
