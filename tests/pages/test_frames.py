"""A report as a data frame."""

from support.pages import ROWS

import ragmeter


def test_to_pandas_gives_a_row_per_case_and_leaves_a_missing_score_missing():
    rows = [*ROWS[:2], {"id": "bare", "question": "Why?", "answer": "Because."}]
    frame = ragmeter.evaluate(rows, metrics=["answer_match"]).to_pandas()
    assert frame["id"].tolist() == ["port", "logs", "bare"]
    assert frame["outcome"].tolist() == ["passed", "failed", "unchecked"]
    assert frame["answer_match"].fillna(-1).tolist() == [1.0, 0.0, -1]
