// The start of a report that is one file.

import { comparisonPage } from "./comparison.js";
import { embeddedSource } from "./embedded.js";
import { showPages } from "./frame.js";
import { historyPage } from "./history.js";
import { runPage } from "./run.js";
import { sweepPage } from "./sweep.js";

const embedded = JSON.parse(document.getElementById("document").textContent);
const embeddedCases = embeddedSource(embedded.held, embedded.block_items);
const FILE_PAGES = {
  run: (run) => runPage(run, embeddedCases),
  comparison: (page) =>
    comparisonPage(page, (at) =>
      embeddedSource(page.browsers[at].held, page.block_items, `.${at}`),
    ),
  sweep: sweepPage,
  history: historyPage,
};

showPages(async () => FILE_PAGES[embedded.kind](embedded));
