import pytest

import ragmeter


@pytest.fixture
def score():
    """Score one row by one metric, and return the row's part of the report."""

    def result(metric, question="What do the documents say?", **row):
        report = ragmeter.evaluate([{"question": question, **row}], metrics=[metric])
        [found] = report.rows.results()
        assert not found.errors, found.reasons
        return found.scores[metric], found.reasons.get(metric), found.details.get(metric)

    return result
