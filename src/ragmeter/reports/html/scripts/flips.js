// The cases that pass in one run only, with both runs' replies side by side.

import { noAnswer } from "./case.js";
import { contextList } from "./contexts.js";
import { h, said } from "./dom.js";
import { dotted, fixed, number, words } from "./format.js";
import { badge, folded, section, sign } from "./widgets.js";

const FLIPS_UNFOLDED = 2;

export function flipSection({ broke, fixed: mended }, extras) {
  return [
    flipList("Cases that broke", broke, "broke", extras),
    flipList("Cases that got fixed", mended, "fixed", extras),
  ];
}

function flipList(title, { count, cases, by_category: categories }, way, extras) {
  if (!count) return null;
  const spread = Object.entries(categories)
    .filter(([name]) => name !== "(none)")
    .slice(0, 4);
  const note = dotted(
    cases.length < count
      ? `The first ${fixed(cases.length)} of ${fixed(count)}`
      : `${fixed(count)} in all`,
    spread.map(([name, cases]) => `${fixed(cases)} in ${name}`).join(", "),
  );
  const item = (flip, at) => {
    const failing = way === "broke" ? flip.candidate : flip.base;
    const cause = words(failing.diagnosis ?? failing.outcome);
    const about = dotted(
      way === "broke" ? cause : `Was: ${cause.toLowerCase()}`,
      flip.critical && "critical",
      flip.category,
      flip.id,
    );
    const label = h(
      "span.row",
      sign(way),
      said("span.row-title", flip.question ?? extras.questions?.get(flip.id) ?? flip.id),
      h("span.row-note", about),
    );
    const element = folded(label, () => flipBody(flip, extras));
    element.open = way === "broke" && at < FLIPS_UNFOLDED && flip.question != null;
    return element;
  };
  return section(title, note, h("div.card.flush.flips", cases.map(item)));
}

function flipBody(flip, { marks, openCase }) {
  const [before, after] = [flip.base.scores, flip.candidate.scores];
  const moved = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  const score = (value) => (value == null ? "n/a" : number(value));
  const side = (title, { outcome, reason, response }, at) =>
    h(
      "div.side",
      h("p.case-head", h("b", title), badge(outcome), reason && said("span.muted", reason)),
      response && (response.answer ? said("p.answer", response.answer) : noAnswer(response)),
      response?.contexts &&
        contextList(response.contexts, { marks: marks?.get(flip.id)?.[at] }).list,
    );
  const references = flip.references?.map((reference) => said("span.reference", reference));
  return [
    h("p.references", references && h("span.muted", "Reference"), references, openCase?.(flip.id)),
    h("div.pair", side("Baseline", flip.base, 0), side("Candidate", flip.candidate, 1)),
    h(
      "p.moved",
      moved.map((name) =>
        h("span", h("b", name), ` ${score(before[name])} → ${score(after[name])}`),
      ),
    ),
  ];
}
