// The start of the page that `ragmeter view` serves.

import { comparisonPage } from "./comparison.js";
import { listedSource } from "./embedded.js";
import { showPages } from "./frame.js";
import { homePage } from "./home.js";
import { progressPage } from "./progress.js";
import { ask } from "./requests.js";
import { resultsTab } from "./review_results.js";
import { resumeSaving, reviewTab } from "./review_tab.js";
import { link, param } from "./route.js";
import { runPage } from "./run.js";
import { sweepPage } from "./sweep.js";

async function servedRun(run, reopen) {
  const found = await ask("run", { run });
  if (found.kind === "progress") return progressPage(run, found, reopen);
  const source = {
    reviewable: true,
    find: (filters) => ask("cases", { run, ...filters }),
    detail: (id, trial) => ask("case", { run, id, trial }),
  };
  resumeSaving(run, found);
  const settling = param("tab") === "settle";
  return runPage(found, source, {
    review: ["Review", () => reviewTab(run, found, source, reopen)],
    results: ["Judgments", () => resultsTab(run, found)],
    ...(settling && { settle: ["Settle", () => reviewTab(run, found, source, reopen, true)] }),
  });
}

async function servedComparison(base, candidate) {
  const detailOf = async ({ id, trials }) => {
    const asked = [base, candidate].map((run, at) => ask("case", { run, id, trial: trials[at] }));
    const [before, after] = await Promise.all(asked);
    return { ...after, before };
  };
  const source = listedSource(
    async () => (await ask("changes", { base, candidate })).rows,
    detailOf,
  );
  const page = comparisonPage(await ask("comparison", { base, candidate }), () => source);
  const tabs = [
    ...(page.tabs.length ? page.tabs : [["Comparison", { base, candidate }, true]]),
    ["Swap", { base: candidate, candidate: base }],
    ["Baseline", { run: base }],
    ["Candidate", { run: candidate }],
  ];
  return { ...page, tabs };
}

async function servedSweep(sweep) {
  const named = (variant) => link("a", { run: `${sweep}/${variant.run}` }, variant.name);
  return { ...sweepPage(await ask("sweep", { sweep }), named), tabs: [["Sweep", { sweep }, true]] };
}

showPages(async (reopen) => {
  let page;
  if (param("run")) page = await servedRun(param("run"), reopen);
  else if (param("base")) page = await servedComparison(param("base"), param("candidate"));
  else if (param("sweep")) page = await servedSweep(param("sweep"));
  else
    return {
      ...homePage(await ask("home", { series: param("series") })),
      tabs: [["Runs", {}, true]],
    };
  return { ...page, tabs: [["Runs", {}], ...(page.tabs ?? [])] };
});
