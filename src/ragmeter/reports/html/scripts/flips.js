// The cases that a change broke or fixed: the first few of each, and a browser for them all.

import { caseBrowser } from "./browser.js";
import { h, said } from "./dom.js";
import { dotted, fixed, words } from "./format.js";
import { inRun, link } from "./route.js";
import { firstFew, notice, section, sign } from "./widgets.js";

const FLIPS_SHOWN = 8;
const CHANGES = { broke: "Broke", worse: "Got worse", fixed: "Got fixed", better: "Got better" };

/** `changed` counts the cases of the browser by their change, where there is such a browser. */
export function flipSection({ broke, fixed: mended }, extras) {
  const worse = extras.changed?.worse;
  return [
    flipList("Cases that broke", broke, "broke", extras),
    worse > 0 &&
      section(
        "Cases that got worse",
        "They pass or fail as before, with lower scores.",
        h("div.card.flush", browseLink("worse", worse)),
      ),
    flipList("Cases that got fixed", mended, "fixed", extras),
  ];
}

function browseLink(change, count) {
  const text = count > 1 ? `Read all ${fixed(count)} side by side` : "Read it side by side";
  return link("a.browse", inRun({ tab: "cases", change }), text);
}

function flipList(title, { count, cases, by_category: categories }, way, { changed, questions }) {
  if (!count) return null;
  const spread = Object.entries(categories)
    .filter(([name]) => name !== "(none)")
    .slice(0, 4);
  const note = dotted(
    cases.length < count && !changed
      ? `The first ${fixed(cases.length)} of ${fixed(count)}`
      : `${fixed(count)} in all`,
    spread.map(([name, cases]) => `${fixed(cases)} in ${name}`).join(", "),
  );
  const line = (flip) => {
    const failing = way === "broke" ? flip.candidate : flip.base;
    const cause = words(failing.diagnosis ?? failing.outcome);
    const about = dotted(
      way === "broke" ? cause : `Was: ${cause.toLowerCase()}`,
      flip.critical && "critical",
      flip.category,
      failing.reason ?? flip.id,
    );
    const parts = [
      sign(way),
      said("span.row-title", flip.question ?? questions?.get(flip.id) ?? flip.id),
      h("span.row-note", about),
    ];
    return changed || questions
      ? link("a.row", inRun({ case: flip.id }), parts)
      : h("p.row", parts);
  };
  const lines = (flips) => h("div.flush", flips.map(line));
  const body = changed
    ? [lines(cases.slice(0, FLIPS_SHOWN)), browseLink(way, count)]
    : firstFew(cases, FLIPS_SHOWN, lines);
  return section(title, note, h("div.card.flush.flips", body));
}

/** `changed` counts the cases by their change, and `held` says how many of them `source` has. */
export function changeBrowser(title, { changed, held, trials }, source) {
  const total = Object.values(changed).reduce((sum, count) => sum + count, 0);
  const options = Object.entries(CHANGES)
    .filter(([change]) => changed[change])
    .map(([change, text]) => [change, `${text} (${fixed(changed[change])})`]);
  const cut = `This page holds the first ${fixed(held)} of the ${fixed(total)} cases that changed.`;
  const choices = { change: ["Any change", options] };
  return caseBrowser(
    { title, trials, choices, remark: held < total && notice("unchecked", cut) },
    source,
  );
}
