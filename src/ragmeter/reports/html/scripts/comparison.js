// A candidate against its baseline.

import { h, said } from "./dom.js";
import { flipSection } from "./flips.js";
import {
  MISSING,
  amount,
  capital,
  counted,
  dotted,
  fixed,
  number,
  percent,
  signed,
  span,
  when,
  words,
  written,
} from "./format.js";
import { STAGE_TITLES } from "./overview.js";
import { axisHeading, bar, intervalPlot, scaleOver } from "./plots.js";
import { changed, param } from "./route.js";
import { GATE_ANSWERS } from "./verdict.js";
import { answerCard, badge, heading, prose, section, sign, table, toneOf } from "./widgets.js";

/** `openCase` links a flipped case to its run, where there is one to open. */
export function comparisonPage({ comparisons, marks, advice }, openCase) {
  const place = comparisons[param("tab")] ? Number(param("tab")) : 0;
  const comparison = comparisons[place];
  const { candidate, baselines } = comparison;
  const [base] = baselines;
  const named = (run) =>
    (base?.label === candidate.label && run.path?.split(/[\\/]/).at(-1)) || run.label;
  const against = baselines.length > 1 ? `the last ${baselines.length} runs` : base && named(base);
  const title = base ? `${named(candidate)} against ${against}` : candidate.label;
  const about = dotted(
    `Candidate ${when(candidate.created)}`,
    base && `baseline ${when(base.created)}`,
  );
  const body = comparisonBody(comparison, { advice, openCase, marks: new Map(marks[place]) });
  const tab = (each, at) => [named(each.candidate), changed({ tab: at }), at === place];
  return {
    title,
    content: h("div.page", heading(title, about), body),
    tabs: comparisons.length > 1 ? comparisons.map(tab) : [],
  };
}

export function comparisonBody(comparison, extras) {
  const { findings, notes, baselines } = comparison;
  const finding = ({ status, message }) => h("li", sign(status), said("p", prose(message)));
  const listed = h(
    "ul.card.lines",
    findings.map(finding),
    notes.map((note) => h("li.muted", note)),
  );
  const findingSection = listed.hasChildNodes() && section("Findings", null, listed);
  if (!baselines.length) return [h("div.answers", worseCard(comparison)), findingSection];
  return [
    h(
      "div.answers",
      worseCard(comparison),
      powerCard(comparison),
      blameCard(comparison, extras.advice),
    ),
    differenceSection(comparison),
    findingSection,
    h("div.pair.wide", changeSection(comparison.changes), resourceSection(comparison.resources)),
    flipSection(comparison, extras),
  ];
}

function worseCard({ verdict, exit_code: exitCode, metrics, findings }) {
  const having = (word) => Object.keys(metrics).filter((name) => metrics[name].verdict === word);
  const tally = ["regressed", "improved", "inconclusive"].map(
    (word) => having(word).length > 0 && badge(word, `${having(word).length} ${word}`),
  );
  const grounds = [h("p.legend", tally), said("p.muted", findings[0]?.message)];
  if (exitCode === 3)
    return answerCard("Did it pass?", [sign("unmeasured"), "Could not measure"], grounds);
  const [question, answers] =
    exitCode == null
      ? [
          "Did it get worse?",
          { pass: "No drop shown", warn: "Inconclusive", fail: "Yes, it got worse" },
        ]
      : ["Did it pass?", GATE_ANSWERS];
  return answerCard(question, [sign(verdict), answers[verdict]], grounds);
}

function powerCard({ metrics, paired, units, detect }) {
  const gated = Object.entries(metrics).filter(([, each]) => each.gated && each.difference != null);
  const regressed = gated.filter(([, each]) => each.verdict === "regressed");
  const [name, lead] =
    regressed.sort((a, b) => a[1].p_value - b[1].p_value)[0] ??
    gated.find(([each]) => each === "pass_rate") ??
    gated[0] ??
    [];
  const size =
    counted(paired, "paired case") + (units < paired ? ` in ${counted(units, "group")}` : "");
  if (!lead) return answerCard("How sure is that?", "Nothing to test", h("p.muted", `${size}.`));
  const power =
    lead.detectable == null
      ? "They are too few to show any drop reliably."
      : `They would catch a drop of ${number(lead.detectable)} four times in five.`;
  const needed =
    lead.cases_needed > paired &&
    ` A drop of ${amount(detect)} takes ${counted(lead.cases_needed, "case")}.`;
  return answerCard(
    "How sure is that?",
    span(lead, signed),
    h("p", "The 95% interval of the change in ", h("b", name), `, ${pValue(lead)}.`),
    h("p.muted", `${size}. ${power}`, needed),
  );
}

function blameCard({ verdict, blame: suspect, broke, fixed: mended }, advice) {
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
    h("div.causes", causes.slice(0, 4).map(line)),
    h(
      "p.muted",
      `${counted(broke.count, "case")} broke and ${fixed(mended.count)} got fixed. `,
      blame && prose(advice[blame.diagnosis]),
    ),
  );
}

export function pValue({ p_value: p }) {
  return p == null ? "" : p < 0.001 ? "p < 0.001" : `p = ${number(p)}`;
}

function differenceSection({ metrics, not_compared: notCompared }) {
  const changes = Object.entries(metrics);
  const reach = ({ low, high, difference }) => Math.max(...[low, high, difference].map(Math.abs));
  const symmetric = (most) => scaleOver([-(most || 0.1), most || 0.1]);
  // Metrics beyond 0 to 1 would flatten the others, so each gets an axis of its own.
  const isShare = (change) => Math.max(Math.abs(change.base), Math.abs(change.candidate)) <= 1;
  const scale = symmetric(Math.max(0, ...Object.values(metrics).filter(isShare).map(reach)));
  const row = ([name, change]) => {
    const remark = dotted(
      `${number(change.base)} → ${number(change.candidate)}`,
      change.direction === "lower" && "lower is better",
      !change.gated && "not gated",
      !isShare(change) && "own axis",
    );
    const own = isShare(change) ? scale : symmetric(reach(change));
    const pairs = dotted(
      pValue(change),
      `${fixed(change.paired)} paired`,
      change.lost && `${fixed(change.lost)} lost`,
    );
    return [
      [h("span.name", name), h("small.under", remark)],
      signed(change.difference),
      span(change, signed),
      intervalPlot({ ...change, mean: change.difference }, own, {
        tone: toneOf(change.verdict),
        rules: [0],
      }),
      [badge(change.verdict), h("small.under", pairs)],
    ];
  };
  const tables = Object.entries(STAGE_TITLES).map(([stage, title]) => {
    const own = changes.filter(([, change]) => change.stage === stage);
    const plot = axisHeading(scale, (value) => signed(value, amount));
    const columns = [
      [title],
      ["Change", "mean"],
      ["95% interval", "interval"],
      [plot, "plot"],
      ["Verdict", "counts"],
    ];
    return own.length > 0 && table(title, columns, own.map(row));
  });
  const skipped = Object.entries(notCompared).map(([name, why]) =>
    h("li", badge("not run", "not compared"), h("p", h("b", name), h("span.muted", ` ${why}`))),
  );
  const note =
    "Candidate less baseline, paired by case. Verdicts allow for testing several metrics; intervals do not.";
  return section(
    "Differences",
    note,
    h("div.card.flush", tables),
    skipped.length > 0 && h("ul.card.lines", skipped),
  );
}

function changeSection(changes) {
  const value = (given) =>
    said("code", written(given).replace(/^([0-9a-f]{12})[0-9a-f]{28,}$/, "$1…"));
  const row = ({ kind, key, base, candidate }) => [
    [h("span.name", key), kind !== "config" && h("small", ` ${kind}`)],
    value(base),
    value(candidate),
  ];
  const body = changes.length
    ? table("What changed", [["Setting"], ["Baseline"], ["Candidate"]], changes.map(row))
    : h("p.empty", "The config, models, content and versions are the same.");
  return section("What changed", null, h("div.card.flush", body));
}

function resourceSection(resources) {
  const row = ([name, { base, candidate, difference }]) => [
    words(name).replace(/ ms$/, ", ms"),
    amount(base),
    amount(candidate),
    base && difference != null ? signed(difference / base, (share) => percent(share, 0)) : MISSING,
  ];
  const rows = Object.entries(resources).map(row);
  const columns = [["Figure"], ["Baseline", "num"], ["Candidate", "num"], ["Change", "num"]];
  const title = "Latency, tokens and cost";
  return rows.length > 0 && section(title, null, h("div.card.flush", table(title, columns, rows)));
}
