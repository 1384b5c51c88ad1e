// What surrounds a page: the tabs, the theme and the keyboard.

import { fill, h } from "./dom.js";
import { link, param, scrolledBefore, watchAddress } from "./route.js";
import { heading, icon, notice } from "./widgets.js";

// The parameters that choose a page. A page follows the others itself, in its `update`.
const PAGE_PARAMS = ["run", "sweep", "base", "candidate", "pair", "series"];

export function currentTab() {
  return param("tab") || (param("case") ? "cases" : "");
}

/**
 * Show the page that the address names, now and whenever it changes. `open` gives a page:
 * {title, label, content, tabs, keys, update, close}. The label goes in the top bar, and a tab is
 * [text, parameters, whether it is current].
 */
export function showPages(open) {
  let page = null;
  let wanted = null;
  const move = async (again) => {
    const key = JSON.stringify([currentTab(), ...PAGE_PARAMS.map(param)]);
    if (key === wanted && !again) return page?.update?.();
    wanted = key;
    page?.close?.();
    page = null;
    document.body.classList.add("busy");
    const opened = await open(() => move(true)).catch(errorPage);
    if (wanted !== key) return opened.close?.();
    page = opened;
    present(page);
  };
  addEventListener("keydown", (event) => pressKey(event, page?.keys ?? {}));
  addThemeSwitch();
  watchAddress(move);
}

function present({ title, label, content, tabs = [], update }) {
  document.title = `${title} · ragmeter`;
  document.body.classList.remove("busy");
  const tab = ([text, params, current]) => {
    const element = link("a", params, text);
    if (current) element.ariaCurrent = "page";
    return element;
  };
  fill(document.getElementById("tabs"), tabs.map(tab));
  document.querySelector("#tabs [aria-current]")?.scrollIntoView({ block: "nearest" });
  fill(document.getElementById("label"), label);
  fill(document.getElementById("main"), content);
  scrollTo(0, scrolledBefore());
  update?.();
}

function errorPage(error) {
  const content = [heading("This cannot be shown"), notice("error", error.message)];
  return { title: "Error", content: h("div.page", content), tabs: [["Back to the start", {}]] };
}

function pressKey(event, keys) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input[type=search], input[type=text], textarea, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  // A letter counts with Caps Lock on, too.
  const act = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  if (act && act(event) !== false) event.preventDefault();
}

function addThemeSwitch() {
  const root = document.documentElement;
  const toggle = fill(document.getElementById("theme"), icon("theme"));
  toggle.hidden = false;
  toggle.addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  });
}
