// What each metric and diagnosis means, a hover or a tap away.

import { fill, h } from "./dom.js";
import { prose } from "./widgets.js";

const knownMeanings = new Map();

/** Take a page's meanings, as {name: text}. */
export function learnMeanings(meanings) {
  for (const [name, text] of Object.entries(meanings)) knownMeanings.set(name, text);
}

/** A question mark that explains a name, or nothing if the page does not know the name. */
export function meaningOf(name) {
  const text = knownMeanings.get(name);
  if (!text) return null;
  const onclick = ({ currentTarget }) => {
    const ontoggle = ({ newState }) => newState === "closed" && note.remove();
    const note = h("div.card.meaning", { popover: "auto", role: "status", ontoggle });
    const { bottom, left } = currentTarget.getBoundingClientRect();
    note.style.setProperty("--x", `${left}px`);
    note.style.setProperty("--y", `${bottom + scrollY}px`);
    document.getElementById("main").append(note);
    note.showPopover();
    fill(note, h("b", name), h("p", prose(text)));
  };
  const label = `What ${name} means`;
  return h("button.help", { type: "button", title: text, "aria-label": label, onclick });
}
