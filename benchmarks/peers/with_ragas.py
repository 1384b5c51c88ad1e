"""Exact match on answered rows, through ragas's `@experiment` path."""

import asyncio
import json
import sys
from pathlib import Path

from ragas import Dataset, experiment
from ragas.metrics.collections import ExactMatch

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
metric = ExactMatch()


@experiment()
async def scored(row):
    result = await metric.ascore(reference=row["references"][0], response=row["answer"])
    return {**row, "score": result.value}


results = asyncio.run(scored.arun(Dataset("rows", "local/jsonl", data=rows, root_dir=".")))
print(sum(row["score"] for row in results) / len(results))
