"""TREC files."""

import gzip
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter.errors import InputError
from ragmeter.inputs.reader import ReadNotes
from ragmeter.inputs.trec import open_trec

QRELS = "# judged\nq1 0 a 2\nq1 0 b -1\nq2 0 a 1\n"


def rankings(qrels, run, notes=None):
    _, records = open_trec(qrels, run, notes)
    return {one.id: [context.id for context in one.response.contexts] for one in records()}


def test_ties_break_by_document_id_descending_and_the_rank_is_ignored(save):
    run = "q1 Q0 a 1 1.0 t\nq1\tQ0 B 2 1 t\r\n\nq1 Q0 b 3 1e0 t more\nq1 Q0 z 0 .5 t\nq1 Q0 c 9 2 t"
    assert rankings(save(QRELS, "qrels"), save(run))["q1"] == ["c", "b", "a", "B", "z"]


def test_a_judged_query_missing_from_the_run_is_empty_with_a_warning(save):
    notes = ReadNotes()
    run = save(gzip.compress(b"q1 Q0 a 1 1 t\nq9 Q0 a 1 1 t\n"))
    assert rankings(save(QRELS, "qrels"), run, notes) == {"q1": ["a"], "q2": []}
    assert "1 of 2 judged queries are missing from the run and score 0" in notes.warnings[0]
    assert 'no judgments and were left out, such as "q9"' in notes.warnings[1]


def test_grades_are_kept(save):
    cases, _ = open_trec(save(QRELS, "qrels"), save("q1 Q0 a 1 1 t\n"))
    assert cases[0].relevant == {"a": 2.0, "b": -1.0}


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        (QRELS, "q1 Q0 a 1 1 t\nq1 Q0 a 2 0 t\n", 'query "q1": document "a" is listed twice'),
        (QRELS, "q1 Q0 a 1 1 t\nq1 Q0 b 2 nan t\n", "cases, line 2: expected a result"),
        (QRELS, "q1 Q0 a 1 1,5 t\n", "cases, line 1: expected a result"),
        (QRELS, "", "there are no results"),
        ("q1 Q0 a 1 1 t\n", QRELS, "swapped?"),
        ("q1 0 a 1\nq1 0 a 0\n", "q1 Q0 a 1 1 t\n", 'qrels, line 2: document "a" is judged twice'),
    ],
)
def test_a_bad_file_is_refused(save, qrels, run, message):
    with pytest.raises(InputError) as caught:
        rankings(save(qrels, "qrels"), save(run))
    assert message in str(caught.value)


@settings(derandomize=True, database=None, max_examples=10, deadline=None)
@given(seed=st.integers(), shuffled=st.booleans())
def test_a_long_run_in_any_order_gives_the_same_rankings(tmp_path_factory, seed, shuffled):
    draw = random.Random(seed)
    results = [(f"q{q}", draw.randrange(500) / 7, f"d{d}") for q in (1, 2) for d in range(1500)]
    if shuffled:
        draw.shuffle(results)
    folder = tmp_path_factory.mktemp("trec")
    (folder / "qrels").write_text(QRELS + "q1 0 d7 1\nq1 0 d1400 0\n")
    (folder / "run").write_text("".join(f"{q} Q0 {d} 0 {score} t\n" for q, score, d in results))
    ranked = sorted(results, reverse=True)
    expected = {query: [d for q, _, d in ranked if q == query] for query in ("q1", "q2")}
    assert rankings(folder / "qrels", folder / "run") == expected
