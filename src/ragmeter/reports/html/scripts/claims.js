// An answer with each claim dressed in its verdict. Selecting a claim shows its evidence.

import { cutter, withSpans } from "./contexts.js";
import { fill, h, said } from "./dom.js";
import { dotted, number } from "./format.js";
import { badge, button, icon, picker, toneOf } from "./widgets.js";

const VERDICTS = ["supported", "unsupported", "contradicted"];
const LEADING = ["faithfulness", "grounded"];

/** Each metric's claims, without repeats. A user's metric may keep anything under that key. */
function claimSets(details) {
  const isClaim = (each) =>
    VERDICTS.includes(each?.verdict) && Number.isInteger(each.start) && Number.isInteger(each.end);
  const sets = Object.entries(details)
    .filter(([, each]) => Array.isArray(each.claims) && each.claims.length)
    .filter(([name, each]) => each.claims.every(isClaim) && !name.includes("correctness"))
    .map(([name, each]) => [name, each.claims])
    .sort((a, b) => LEADING.includes(b[0]) - LEADING.includes(a[0]));
  const prints = sets.map(([, claims]) => JSON.stringify(claims));
  return sets.filter((_, at) => prints.indexOf(prints[at]) === at);
}

/** Return {content, nextClaim}. `ranking` is the list of contexts in which evidence is marked. */
export function claimedAnswer(answer, details, contexts, ranking) {
  const sets = claimSets(details);
  const text = said("p.answer", answer);
  if (!sets.length) return { content: text, nextClaim: () => {} };
  const panel = h("div.evidence", { "aria-live": "polite" });
  let [claims, spans, chosen] = [[], new Map(), -1];

  const select = (at) => {
    chosen = at;
    for (const [claim, element] of spans) element.ariaPressed = String(claim === claims[at]);
    ranking.highlight(claims[at]?.evidence ?? []);
    fill(panel, at < 0 ? claimTally(claims) : evidenceOf(claims, at, contexts, ranking));
  };
  const dress = (part, claim) => {
    const onclick = () => select(claims[chosen] === claim ? -1 : claims.indexOf(claim));
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      onclick();
    };
    const tone = toneOf(claim.verdict);
    const attributes = { role: "button", tabindex: 0, title: claim.verdict, onclick, onkeydown };
    spans.set(claim, h(`span.claim.${tone}`, attributes, part, icon(tone)));
    return spans.get(claim);
  };
  const show = (place) => {
    [claims, spans] = [sets[place][1], new Map()];
    fill(text, withSpans(answer, claims, dress));
    select(-1);
  };

  show(0);
  const options = sets.map(([name], at) => [at, `Verdicts of ${name}`]);
  const choice = sets.length > 1 && picker("Whose verdicts to show", options, show);
  return { content: [text, panel, choice], nextClaim: () => select((chosen + 1) % claims.length) };
}

function claimTally(claims) {
  const tally = VERDICTS.map((verdict) => {
    const count = claims.filter((claim) => claim.verdict === verdict).length;
    return count > 0 && badge(verdict, `${count} ${verdict}`);
  });
  return h("p.evidence-head", tally, h("span.muted", "Select a claim to see its evidence."));
}

function evidenceOf(claims, at, contexts, ranking) {
  const { verdict, score, evidence } = claims[at];
  const quote = ({ context, start, end }) => {
    const reveal = () => {
      const item = ranking.list.children[context];
      item.open = true;
      item.querySelector("mark")?.scrollIntoView({ block: "center" });
    };
    const words = cutter(contexts[context]?.text ?? "")(start, end);
    return h(
      "div.quote",
      button("rank", reveal, h("span.unseen", "Go to context "), context + 1),
      said("p", words),
    );
  };
  let lead = verdict === "unsupported" && "closest passages below";
  if (!evidence?.length) lead = evidence ? "no passage comes close" : "a judge names no evidence";
  const about = dotted(
    `Claim ${at + 1} of ${claims.length}`,
    score != null && `support ${number(score)}`,
    lead,
  );
  return [h("p.evidence-head", badge(verdict), h("span.muted", about)), evidence?.map(quote)];
}
