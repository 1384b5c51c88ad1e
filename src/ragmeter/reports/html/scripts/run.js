// A run's pages: the overview, the cases, the gate and how it was made.

import { caseBrowser, leftOutNotice, runChoices } from "./browser.js";
import { comparisonBody } from "./comparison.js";
import { h } from "./dom.js";
import { currentTab } from "./frame.js";
import { learnMeanings } from "./meanings.js";
import { overview, runHeading } from "./overview.js";
import { inRun } from "./route.js";
import { setupParts } from "./setup.js";

/** Open the tab that the address names. `more` adds tabs, as {name: [text, open]}. */
export async function runPage(run, source, more = {}) {
  learnMeanings(run.meanings);
  const tabs = {
    "": ["Overview", () => ({ content: overview(run, leftOutNotice(run)) })],
    cases: ["Cases", () => runBrowser(run, source)],
    ...(run.gate && { gate: ["Gate", () => ({ content: gateTab(run) })] }),
    ...more,
    setup: ["Setup", () => ({ content: h("div.page", runHeading(run), setupParts(run)) })],
  };
  const current = Object.hasOwn(tabs, currentTab()) ? currentTab() : "";
  return {
    title: run.title,
    // A workspace has no room for a heading.
    label: current === "cases" && run.title,
    tabs: Object.entries(tabs).map(([tab, [text]]) => [text, inRun({ tab }), tab === current]),
    ...(await tabs[current][1]()),
  };
}

function runBrowser(run, source) {
  const { title, summary } = run;
  const about = {
    title,
    trials: summary.trials,
    choices: runChoices(summary),
    remark: leftOutNotice(run),
  };
  return caseBrowser(about, source);
}

function gateTab(run) {
  const questions = new Map(run.flipped_questions);
  const { advice, headline, reading } = run;
  const extras = { advice, headline, reading, stageTitles: run.stage_titles, questions };
  return h("div.page", runHeading(run), comparisonBody(run.gate, extras));
}
