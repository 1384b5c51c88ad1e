// The cases that a file holds. viewer/case_index.py filters and sorts in the same way.

import { NOT_PASSED, PAGE_ROWS } from "./browser.js";
import { lazyList } from "./lazy_lists.js";

function matcher({ search, outcome, diagnosis, category, twins }) {
  const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
  const outcomes = outcome === "not passed" ? NOT_PASSED : [outcome];
  const searched = (row) =>
    (row.searched ??= [row.id, row.question, row.answer, row.reason, row.category]
      .join("\n")
      .toLowerCase());
  return (row) =>
    (!outcome || outcomes.includes(row.outcome)) &&
    (!diagnosis || row.diagnosis === diagnosis) &&
    (!category || row.category === category) &&
    (twins || !row.twin) &&
    terms.every((term) => searched(row).includes(term));
}

/** What to sort by, lowest first. A row without the value goes last. */
function sortKey(sort) {
  const [, end, metric] = sort.match(/^(low|high):(.*)$/s) ?? [];
  if (end) return (row) => (row.scores[metric] ?? NaN) * (end === "low" ? 1 : -1);
  if (sort === "latency") return (row) => -(row.latency_ms ?? NaN);
  if (sort === "order") return () => 0;
  return (row) => (NOT_PASSED.includes(row.outcome) ? -1 - Boolean(row.critical) : 0);
}

/** Order [key, row] pairs by key, with rows that have none last, and then as in the run. */
function byKey([a, one], [b, other]) {
  return Number.isFinite(b) - Number.isFinite(a) || a - b || one.place - other.place;
}

export function embeddedSource({ held, block_items: blockItems }) {
  const [rows, details, passages] = ["rows", "details", "passages"].map((name) =>
    lazyList(name, blockItems),
  );
  let loading;
  const allRows = () => (loading ??= rows.first(held));
  return {
    async find(filters) {
      const key = sortKey(filters.sort);
      const found = (await allRows())
        .filter(matcher(filters))
        .map((row) => [key(row), row])
        .sort(byKey);
      const start = (filters.page - 1) * PAGE_ROWS;
      return {
        total: found.length,
        rows: found.slice(start, start + PAGE_ROWS).map(([, row]) => row),
      };
    },
    async detail(id, trial) {
      const at = (await allRows()).findIndex((row) => row.id === id && row.trial === trial);
      if (at < 0) return null;
      const detail = structuredClone(await details.item(at));
      const { contexts = [], retrieved = [] } = detail.record.response;
      for (const context of [...contexts, ...retrieved])
        context.text = await passages.item(context.text);
      return detail;
    },
  };
}
