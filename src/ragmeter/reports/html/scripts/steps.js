// What an agent did, in order, with room for a claim's evidence in each tool's output.

import { withSpans } from "./contexts.js";
import { fill, h, said } from "./dom.js";
import { dotted, duration } from "./format.js";
import { badge, icon } from "./widgets.js";

function stepText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

function stepItem({ kind, name, input, output, error, duration_ms: spent }, at, outcome) {
  const summary = h(
    "summary",
    h("span.rank", at + 1),
    h(
      "span.context-name",
      said("b", name),
      error != null && badge("failed"),
      said("small.muted", dotted(kind, spent != null && duration(spent))),
    ),
    icon("next"),
    input != null && said("span.preview", stepText(input).slice(0, 240)),
  );
  return h(
    "details.context",
    { open: error != null },
    summary,
    input != null && said("p.passage.muted", stepText(input)),
    output != null && error != null && said("p.passage", error),
    (output ?? error) == null ? h("p.passage.muted", "No output was reported.") : outcome,
  );
}

/**
 * Return {list, evidence}. `returned` has the {step, text} of each output that counts as evidence.
 * `evidence` is the `ranking` of contexts, with those outputs in the places after its own.
 */
export function stepList({ steps = [], contexts = [] }, returned, ranking) {
  const texts = steps.map(({ output, error }) => said("p.passage", stepText(output ?? error)));
  const items = steps.map((step, at) => stepItem(step, at, texts[at]));
  const list = steps.length ? h("div.contexts.steps", items) : h("p.muted", "None were taken.");
  if (!returned.length) return { list, evidence: ranking };
  const first = contexts.length;
  const highlight = (spans) => {
    ranking.highlight(spans.filter((each) => each.context < first));
    returned.forEach(({ step, text }, at) => {
      const own = spans.filter((each) => each.context === first + at);
      fill(texts[step], own.length ? withSpans(text, own, (part) => h("mark", part)) : text);
      if (own.length) items[step].open = true;
    });
  };
  const reveal = (at) => {
    if (at < first) return ranking.reveal(at);
    const item = items[returned[at - first].step];
    item.open = true;
    item.firstChild.focus({ preventScroll: true });
    (item.querySelector("mark") ?? item).scrollIntoView({ block: "center" });
  };
  const evidence = { ...ranking, contexts: [...contexts, ...returned], highlight, reveal };
  return { list, evidence };
}
