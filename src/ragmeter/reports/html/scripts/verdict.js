// The top of a run's page: did it pass, how sure is that, and which stage fails most.

import { h } from "./dom.js";
import { capital, counted, counts, fixed, percent, span, words } from "./format.js";
import { SHARES, axis, bar, intervalPlot } from "./plots.js";
import { inRun, link } from "./route.js";
import { answerCard, prose, sign, toneOf } from "./widgets.js";

export const GATE_ANSWERS = {
  pass: "Gate passed",
  warn: "Gate passed with warnings",
  fail: "Gate failed",
};
const CAUSES_SHOWN = 4;

export function verdictCards(run) {
  return h("div.answers", passCard(run), sureCard(run), stageCard(run));
}

function passCard({ summary, gate, too_many_errors: tooManyErrors }) {
  const errors = `${fixed(summary.error_cases)} of ${counted(summary.cases, "case")} had an error, which is more than max_error_share allows`;
  const unmeasured = summary.stopped ?? (tooManyErrors && errors);
  const { passed, unchecked } = summary.outcomes;
  const total = Object.values(summary.outcomes).reduce((sum, count) => sum + count, 0);
  const checked = total - unchecked;
  let answer = `${fixed(passed)} of ${fixed(checked)} passed`;
  let grounds = "No gate was set, so failed cases do not fail a build.";
  if (unmeasured || gate?.exit_code === 3) {
    answer = [sign("unmeasured"), "Could not measure"];
    grounds = prose(
      unmeasured ? `${capital(unmeasured).replace(/\.$/, "")}.` : gate.findings[0].message,
    );
  } else if (gate) {
    answer = [sign(gate.verdict), GATE_ANSWERS[gate.verdict]];
    grounds = [gate.findings[0]?.message, " ", link("a", inRun({ tab: "gate" }), "See the gate")];
  } else if (!checked) {
    answer = "Nothing was checked";
    grounds = "No check applies to these cases. Add references, or name checks in the config.";
  }
  return answerCard("Did it pass?", answer, outcomeBar(summary.outcomes), h("p.muted", grounds));
}

function outcomeBar(outcomes) {
  const present = Object.entries(outcomes).filter(([, count]) => count);
  const part = ([name, count]) => h(`i.${toneOf(name)}`, { "--weight": count });
  const entry = ([name, count]) => {
    const text = name === "error" ? counted(count, name) : `${fixed(count)} ${name}`;
    return link("a", inRun({ tab: "cases", outcome: name }), sign(name), text);
  };
  return [
    h("div.stack", { "aria-hidden": "true" }, present.map(part)),
    h("p.legend", present.map(entry)),
  ];
}

function sureCard({ summary, gate }) {
  const rate = summary.pass_rate;
  if (rate.mean == null) {
    const grounds = h("p.muted", "Each metric below has its own interval.");
    return answerCard("How sure is that?", "No pass rate", grounds);
  }
  const sensitivity = gate?.findings.find((finding) => finding.kind === "sensitivity");
  return answerCard(
    "How sure is that?",
    span(rate, (value) => percent(value, 0)),
    h(
      "div.lone-plot",
      intervalPlot(rate, SHARES),
      axis(SHARES, (value) => percent(value, 0)),
    ),
    h(
      "p.muted",
      `The 95% interval of the pass rate, which is ${percent(rate.mean)} with ${counts(rate)}. `,
      sensitivity?.message,
    ),
  );
}

function stageCard({ summary, stages, advice }) {
  const question = "Which stage fails most?";
  const causes = Object.entries(summary.diagnoses);
  if (!causes.length) return answerCard(question, "None", h("p.muted", "No case failed."));
  const lost = (stage) =>
    causes.reduce((sum, [cause, count]) => sum + (stages[cause] === stage ? count : 0), 0);
  const [usual] = causes.toSorted((a, b) => lost(stages[b[0]]) - lost(stages[a[0]]))[0];
  const line = ([cause, count]) =>
    link(
      "a.cause",
      inRun({ tab: "cases", diagnosis: cause }),
      h("span", words(cause)),
      bar(count / causes[0][1], stages[cause] === stages[usual] ? "bad" : "plain"),
      h("b", fixed(count)),
    );
  const more = causes.length - CAUSES_SHOWN;
  return answerCard(
    question,
    capital(stages[usual] ?? "unknown"),
    h("div.causes", causes.slice(0, CAUSES_SHOWN).map(line)),
    more > 0 && link("a.small", inRun({ tab: "cases", outcome: "not passed" }), `${more} more`),
    h("p.muted", prose(advice[usual])),
  );
}
