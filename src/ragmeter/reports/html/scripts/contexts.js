// A ranking of contexts, with the relevant ones marked and room for a claim's evidence.

import { fill, h, said } from "./dom.js";
import { amount, dotted } from "./format.js";
import { badge, button, icon } from "./widgets.js";

const PREVIEWED = 240;
const MARKS = {
  relevant: ["passed", "relevant"],
  near: ["unchecked", "right source, other passage"],
  judged: ["passed", "judged useful"],
};

/** Cut a text at offsets that count code points, as Python's do, and not UTF-16 units. */
export function cutter(text) {
  const points = Array.from(text);
  return (start, end) => points.slice(start, end).join("");
}

/** Split a text around spans, and let `wrap` dress each. An overlap goes to the earlier span. */
export function withSpans(text, spans, wrap) {
  const cut = cutter(text);
  const parts = [];
  let done = 0;
  for (const each of spans.toSorted((a, b) => a.start - b.start)) {
    if (each.end <= done) continue;
    const start = Math.max(each.start, done);
    parts.push(cut(done, start), wrap(cut(start, each.end), each));
    done = each.end;
  }
  return [...parts, cut(done)];
}

/** Of a name such as "plans.md#6f84", the part that says where in the source is the lesser one. */
function contextName(name) {
  const [, source, place] = name.match(/^(.+?)(#.*)?$/s) ?? [];
  return said("b", source, place && h("span.muted", place));
}

/** The place of the context that a citation's label names: by its id or source, or its number. */
function citedPlace(contexts, label) {
  const named = contexts.findIndex(({ id, source }) => label === id || label === source);
  const numbered = label.match(/^(?:\^|(?:doc|document|source|passage|context) ?)?(\d+)$/i);
  return named < 0 && numbered ? numbered[1] - 1 : named;
}

/**
 * Return {list, contexts, highlight, reveal, cite}. `isOpen` is asked of each place whether it
 * starts unfolded. `cite` makes the button that leads from a citation's label to its context.
 */
export function contextList(contexts, { marks = [], cited = [], isOpen = () => false } = {}) {
  const texts = contexts.map((context) => said("p.passage", context.text));
  const items = contexts.map((context, at) => {
    const { id, source, score, kind, text } = context;
    const isCited = cited.some((name) => name === id || name === source);
    const about = dotted(
      id && !id.startsWith(source) && source,
      kind,
      score != null && `score ${amount(score)}`,
    );
    const summary = h(
      "summary",
      h("span.rank", at + 1),
      h(
        "span.context-name",
        contextName(id ?? source ?? `Context ${at + 1}`),
        marks[at] && badge(...MARKS[marks[at]]),
        isCited && badge("cited"),
        said("small.muted", about),
      ),
      icon("next"),
      text && said("span.preview", text.slice(0, PREVIEWED)),
    );
    const body = text ? texts[at] : h("p.passage.muted", "This context has no text.");
    return h("details.context", { open: isOpen(at) }, summary, body);
  });
  const highlight = (evidence) =>
    contexts.forEach(({ text = "" }, at) => {
      const own = evidence.filter((each) => each.context === at);
      fill(texts[at], own.length ? withSpans(text, own, (part) => h("mark", part)) : text);
      if (own.length) items[at].open = true;
    });
  const reveal = (at) => {
    items[at].open = true;
    items[at].firstChild.focus({ preventScroll: true });
    (items[at].querySelector("mark") ?? items[at]).scrollIntoView({ block: "center" });
  };
  const cite = (label) => {
    const at = citedPlace(contexts, label);
    if (!contexts[at]) return null;
    const element = button("cite", () => reveal(at), label);
    element.title = contexts[at].text?.slice(0, PREVIEWED) ?? "";
    return element;
  };
  return { list: h("div.contexts", items), contexts, highlight, reveal, cite };
}
