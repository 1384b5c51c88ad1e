// The top of a comparison or a gate: did it get worse, how sure is that, and which stage is to blame.

import { h, said } from "./dom.js";
import { amount, capital, counted, fixed, number, pValue, signed, span, words } from "./format.js";
import { bar, ends, lonePlot, scaleAroundZero } from "./plots.js";
import { answerCard, badge, prose, sign, toneOf, withUnit } from "./widgets.js";

export const GATE_ANSWERS = {
  pass: "Gate passed",
  warn: "Gate passed with warnings",
  fail: "Gate failed",
};
export const CAUSES_SHOWN = 4;
const COMPARISON_ANSWERS = {
  pass: "No drop shown",
  warn: "Inconclusive",
  fail: "Yes, it got worse",
};

export function worseCard({ verdict, exit_code: exitCode, metrics, findings }) {
  const having = (word) => Object.keys(metrics).filter((name) => metrics[name].verdict === word);
  const tally = ["regressed", "improved", "inconclusive"].map(
    (word) => having(word).length > 0 && badge(word, `${having(word).length} ${word}`),
  );
  const grounds = [h("p.legend", tally), said("p.muted", findings[0]?.message)];
  if (exitCode === 3)
    return answerCard("Did it pass?", [sign("unmeasured"), "Could not measure"], grounds);
  const [question, answers] =
    exitCode == null ? ["Did it get worse?", COMPARISON_ANSWERS] : ["Did it pass?", GATE_ANSWERS];
  return answerCard(question, [sign(verdict), answers[verdict]], grounds);
}

/** The metric that speaks for a comparison, as [name, change]: the surest regression, if any. */
export function leadingChange({ metrics }) {
  const gated = Object.entries(metrics).filter(([, each]) => each.gated && each.difference != null);
  const regressed = gated.filter(([, each]) => each.verdict === "regressed");
  return (
    regressed.sort((a, b) => a[1].p_value - b[1].p_value)[0] ??
    gated.find(([name]) => name === "pass_rate") ??
    gated[0]
  );
}

export function powerCard(comparison) {
  const question = "How sure is that?";
  const [name, lead] = leadingChange(comparison) ?? [];
  const { paired, units } = lead ?? comparison;
  const size =
    counted(paired, "paired case") + (units < paired ? ` in ${counted(units, "group")}` : "");
  if (!lead) return answerCard(question, "Nothing to test", h("p.muted", `${size}.`));
  const power =
    lead.detectable == null
      ? "They are too few to show any drop reliably."
      : `They would catch a drop of ${number(lead.detectable)} four times in five.`;
  const needed =
    lead.cases_needed > paired &&
    ` A drop of ${amount(comparison.detect)} takes ${counted(lead.cases_needed, "case")}.`;
  const change = { ...lead, mean: lead.difference };
  const style = { tone: toneOf(lead.verdict), rules: [0], write: (each) => signed(each, amount) };
  return answerCard(
    question,
    withUnit(span(lead, signed), `in ${name}`),
    lonePlot(change, scaleAroundZero(ends(change)), style),
    h(
      "p.muted",
      `The change's 95% interval, over ${size}`,
      lead.p_value == null ? ". " : ` (${pValue(lead)}). `,
      lead.verdict === "inconclusive" && [power, needed],
    ),
  );
}

export function blameCard({ verdict, blame: suspect, broke, fixed: mended }, advice) {
  const blame = verdict !== "pass" && suspect;
  const causes = Object.entries(broke.by_diagnosis);
  const line = ([cause, count]) =>
    h(
      "div.cause",
      h("span", words(cause)),
      bar(count / causes[0][1], cause === blame?.diagnosis ? "bad" : "plain"),
      h("b", fixed(count)),
    );
  return answerCard(
    "Which stage is to blame?",
    blame ? capital(blame.stage) : verdict === "pass" ? "None" : "Unclear",
    h("div.causes", causes.slice(0, CAUSES_SHOWN).map(line)),
    h(
      "p.muted",
      `${counted(broke.count, "case")} broke and ${fixed(mended.count)} got fixed. `,
      blame && prose(advice[blame.diagnosis]),
    ),
  );
}
