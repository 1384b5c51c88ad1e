"""Exact match on answered rows, through Inspect with a solver that calls no model."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import exact
from inspect_ai.solver import solver


@solver
def saved_answer():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("saved", state.metadata["answer"])
        return state

    return solve


rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
samples = [
    Sample(row["question"], target=row["references"], metadata={"answer": row["answer"]})
    for row in rows
]
task = Task(dataset=samples, solver=saved_answer(), scorer=exact())
(log,) = eval(task, model="mockllm/model", display="none", log_realtime=False, log_dir="logs")
print(log.results.scores[0].metrics["mean"].value)
