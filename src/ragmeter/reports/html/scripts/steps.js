// What an agent did, in order, with room for a claim's evidence in each tool's output.

import { withSpans } from "./contexts.js";
import { fill, h, said } from "./dom.js";
import { dotted, duration } from "./format.js";
import { badge, icon } from "./widgets.js";

function stepText(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * Return {list, returned, highlight}. `outputs` are the {step, text} that count as evidence.
 * `returned` adds each one's element, and `highlight` takes spans whose `context` counts them.
 */
export function stepList(steps, outputs) {
  const texts = steps.map(({ output, error }) => said("p.passage", stepText(output ?? error)));
  const items = steps.map(({ kind, name, input, output, error, duration_ms: spent }, at) => {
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
      (output ?? error) == null ? h("p.passage.muted", "No output was reported.") : texts[at],
    );
  });
  const returned = outputs.map(({ step, text }) => ({ text, step: step + 1, item: items[step] }));
  const highlight = (evidence) =>
    outputs.forEach(({ step, text }, at) => {
      const own = evidence.filter((each) => each.context === at);
      fill(texts[step], own.length ? withSpans(text, own, (part) => h("mark", part)) : text);
      if (own.length) items[step].open = true;
    });
  return { list: h("div.contexts.steps", items), returned, highlight };
}
