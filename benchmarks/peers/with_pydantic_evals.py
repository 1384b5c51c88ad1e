"""Exact match on answered rows, through pydantic-evals."""

import json
import sys
from pathlib import Path

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected


async def saved_answer(row):
    return row["answer"]


rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
cases = [Case(name=row["id"], inputs=row, expected_output=row["references"][0]) for row in rows]
dataset = Dataset(name="rows", cases=cases, evaluators=[EqualsExpected()])
print(dataset.evaluate_sync(saved_answer, progress=False).averages().assertions)
