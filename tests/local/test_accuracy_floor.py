"""A floor for the checker's accuracy, on model-labelled chat answers that it was not trained on."""

import json
import re
from pathlib import Path
from statistics import fmean

import pytest

import ragmeter

pytestmark = pytest.mark.models

ANSWERS = Path(__file__).parents[2] / "scripts/checker/data/support-test.jsonl"
SLOT = re.compile("⟦(.*?)⟧⟪(.*?)⟫", re.DOTALL)


def share_passing(wording):
    rows = [json.loads(line) for line in ANSWERS.read_bytes().splitlines()[::3]]
    rows = [{**row, "answer": SLOT.sub(wording, row["answer"])} for row in rows]
    results = ragmeter.evaluate(rows, metrics=["grounded"]).rows.results()
    return fmean(result.outcome == "passed" for result in results)


def test_most_clean_answers_pass():
    assert share_passing(r"\1") >= 0.75


def test_most_answers_with_one_subtle_error_fail():
    assert share_passing(r"\2") <= 0.3
