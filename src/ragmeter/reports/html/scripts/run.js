// A run's pages: the overview, the cases, the gate and how it was made.

import { caseBrowser, leftOutNotice } from "./browser.js";
import { comparisonBody } from "./comparison.js";
import { h } from "./dom.js";
import { amount, when } from "./format.js";
import { currentTab } from "./frame.js";
import { overview, runHeading } from "./overview.js";
import { inRun, link } from "./route.js";
import { code, facts, section } from "./widgets.js";

/** Open the tab that the address names. `more` adds tabs, as {name: [text, open]}. */
export async function runPage(run, source, more = {}) {
  const tabs = {
    "": ["Overview", () => ({ content: overview(run, leftOutNotice(run)) })],
    cases: ["Cases", () => caseBrowser(run, source)],
    ...(run.gate && { gate: ["Gate", () => ({ content: gateTab(run) })] }),
    ...more,
    setup: ["Setup", () => ({ content: setupTab(run) })],
  };
  const current = Object.hasOwn(tabs, currentTab()) ? currentTab() : "";
  return {
    title: run.title,
    tabs: Object.entries(tabs).map(([tab, [text]]) => [text, inRun({ tab }), tab === current]),
    ...(await tabs[current][1]()),
  };
}

function gateTab(run) {
  const openCase = (id) => link("a", inRun({ case: id }), "Open the case");
  return h("div.page", runHeading(run), comparisonBody(run.gate, { advice: run.advice, openCase }));
}

function setupTab(run) {
  const { info, summary } = run;
  const card = (title, pairs) => {
    const list = facts(pairs);
    return list && h("div.card", h("h3", title), list);
  };
  const made = [
    ["Command", `ragmeter ${info.kind}`],
    ["Created", when(info.created)],
    ["From the run", info.parent],
    ["Git commit", info.git_commit],
    ...Object.entries(info.versions),
  ];
  const hashes = { cases: info.cases_sha256, plan: info.plan_sha256, ...info.fingerprints };
  const checks = Object.entries(summary.checks).map(([name, least]) => [
    name,
    `threshold ${amount(least)}`,
  ]);
  const versions = Object.entries(info.metrics).map(([name, each]) => [
    name,
    `version ${each.version}`,
  ]);
  return h(
    "div.page",
    runHeading(run),
    h(
      "div.tiles",
      card("Made by", made),
      card("Checks that a case must pass", checks),
      card("Metrics", versions),
      card("Models", Object.entries(info.models)),
      card("SHA-256", Object.entries(hashes)),
    ),
    section(
      "Config",
      "With its defaults filled in. Variables are never read into it.",
      code(info.config),
    ),
  );
}
