// The top of a run's page: did it pass, how sure is that, and which stage fails most.

import { CAUSES_SHOWN, GATE_ANSWERS, leadingChange, powerCard } from "./change_cards.js";
import { h } from "./dom.js";
import { amount, capital, counted, counts, fixed, number, percent, span, words } from "./format.js";
import { SHARES, bar, ends, lonePlot, scaleOver } from "./plots.js";
import { inRun, link } from "./route.js";
import { answerCard, prose, sign, toneOf, withUnit } from "./widgets.js";

const SURE = "How sure is that?";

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

/** The gate's floor and ceiling on a metric, those of them that are set. */
export function limitsOf({ info }, name) {
  const { min, max } = info.config.gate ?? {};
  return [min?.[name], max?.[name]].filter((limit) => typeof limit === "number");
}

/** Show the interval that the first card's answer rests on: the gate's, or else the pass rate's. */
function sureCard(run) {
  const { gate, summary } = run;
  const first = gate?.findings[0];
  const limit = ["min", "max"].includes(first?.kind) && summary.metrics[first.metric]?.low != null;
  const paired = gate && leadingChange(gate);
  if (limit && (first.status !== "pass" || !paired)) return limitCard(run, first);
  return paired ? powerCard(gate) : passRateCard(summary.pass_rate);
}

function limitCard(run, { metric, status }) {
  const estimate = run.summary.metrics[metric];
  const rules = limitsOf(run, metric);
  const scale = scaleOver([0, 1, ...rules, ...ends(estimate)]);
  return answerCard(
    SURE,
    withUnit(span(estimate), metric),
    lonePlot(estimate, scale, { rules, tone: status === "fail" ? "bad" : "" }),
    h(
      "p.muted",
      `The 95% interval around a mean of ${number(estimate.mean)}, with ${counts(estimate)}.`,
      rules.length > 0 && ` The gate's limit is ${rules.map(amount).join(" to ")}.`,
    ),
  );
}

function passRateCard(rate) {
  if (rate.mean == null)
    return answerCard(
      SURE,
      "No pass rate",
      h("p.muted", "Each metric below has its own interval."),
    );
  const write = (value) => percent(value, 0);
  return answerCard(
    SURE,
    withUnit(span(rate, write), "pass rate"),
    lonePlot(rate, SHARES, { write }),
    h("p.muted", `The 95% interval around ${percent(rate.mean)}, with ${counts(rate)}.`),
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
  const failures = causes.reduce((sum, [, count]) => sum + count, 0);
  const share = `${fixed(lost(stages[usual]))} of ${counted(failures, "failure")}`;
  return answerCard(
    question,
    withUnit(capital(stages[usual] ?? "unknown"), share),
    h("div.causes", causes.slice(0, CAUSES_SHOWN).map(line)),
    more > 0 && link("a.small", inRun({ tab: "cases", outcome: "not passed" }), `${more} more`),
    h("p.muted", prose(advice[usual])),
  );
}
