"""Exact match on answered rows, through DeepEval's `evaluate` with its cache and display off."""

import json
import sys
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase

rows = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
cases = [
    LLMTestCase(
        input=row["question"], actual_output=row["answer"], expected_output=row["references"][0]
    )
    for row in rows
]
results = evaluate(
    cases,
    [ExactMatchMetric()],
    async_config=AsyncConfig(run_async=False),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
).test_results
print(sum(result.success for result in results) / len(results))
