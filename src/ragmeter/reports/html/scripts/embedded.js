// The cases that a file holds. workflows/view/case_index.py filters and sorts in the same way.

import { NOT_PASSED, PAGE_ROWS } from "./browser.js";

/** A block is a script of JSON, or a template of compressed JSON in base64. */
async function unpack(block) {
  if (!block.content) return JSON.parse(block.textContent);
  const bytes = Uint8Array.from(atob(block.content.textContent), (letter) => letter.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

/** Read a list that the page holds in blocks, parsing a block when it is first needed. */
function shelf(name) {
  const blocks = [...document.querySelectorAll(`[data-shelf=${name}]`)];
  const parsed = new Map();
  return async (at) => {
    const block = blocks.findLast((each) => Number(each.dataset.start) <= at);
    if (!parsed.has(block)) parsed.set(block, unpack(block));
    return (await parsed.get(block))[at - Number(block.dataset.start)];
  };
}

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

export function embeddedSource(rows) {
  const [details, passages] = [shelf("details"), shelf("passages")];
  return {
    async find(filters) {
      const key = sortKey(filters.sort);
      const found = rows
        .filter(matcher(filters))
        .sort((a, b) => isNaN(key(a)) - isNaN(key(b)) || key(a) - key(b) || a.place - b.place);
      const start = (filters.page - 1) * PAGE_ROWS;
      return { total: found.length, rows: found.slice(start, start + PAGE_ROWS) };
    },
    async detail(id, trial) {
      const at = rows.findIndex((row) => row.id === id && row.trial === trial);
      if (at < 0) return null;
      const detail = structuredClone(await details(at));
      const { contexts = [], retrieved = [] } = detail.record.response;
      for (const context of [...contexts, ...retrieved])
        context.text = await passages(context.text);
      return detail;
    },
  };
}
