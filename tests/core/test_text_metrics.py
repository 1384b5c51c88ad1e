import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ragmeter
from ragmeter.text.tokens import has_phrase, tokens


def score(metric, **row):
    report = ragmeter.evaluate([{"question": "q", **row}], metrics=[metric])
    return report.to_dict()["results"][0]["scores"][metric]


@pytest.mark.parametrize(
    ("key", "answer", "matches"),
    [
        ("5 min", "15 minutes", False),
        ("5 min", "About 5min.", True),
        ("3", "3.5", False),
        ("3", "-3", False),
        ("3", "It is \u22123.", False),
        ("3", "It is 3.", True),
        ("5", "It is .5", False),
        ("16", "They won 23-16.", True),
        ("C++", "Use C++.", True),
        ("C++", "Use C.", False),
        ("C", "Use C#.", False),
        ("1,000", "1000", True),
        ("1000", "It costs $1,000.", True),
        ("1", "1,000", False),
        ("3.1", "Python 3.10", False),
        ("北京", "首都是北京。", True),
        ("東京", "京都の東です。", False),
        ("กรุงเทพ", "เมืองหลวงคือกรุงเทพ", True),
        ("कम", "कमी", False),
        ("caf\u00e9", "The CAFE\u0301 opens.", True),
        ("STRASSE", "Die Straße", True),
        ("61", "He had 6½ sacks.", False),
        ("%", "Use the % sign.", True),
    ],
)
def test_phrases_match_at_token_boundaries(key, answer, matches):
    assert score("answer_match", references=[key], answer=answer) == matches
    assert score("keyword_match", expected_keywords=[key], answer=answer) == matches


@pytest.mark.parametrize(
    ("metric", "references", "answer", "expected"),
    [
        ("exact_match", ["The Eiffel Tower"], "eiffel tower.", 1),
        ("exact_match", ["vitamin A"], "vitamin", 0),
        ("exact_match", ["Paris", "Lutetia"], "Lutetia", 1),
        ("exact_match", ["+"], "-", 0),
        ("token_f1", ["red green blue"], "red green black white", 4 / 7),
        ("token_f1", ["no no"], "no", 2 / 3),
        ("answer_match", ["the Broncos"], "Denver Broncos", 1),
    ],
)
def test_answers_against_references(metric, references, answer, expected):
    assert score(metric, references=references, answer=answer) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reference", "contexts", "expected"),
    [
        ("red green blue black", ["RED, green", "blue black"], 2 / 3),
        ("Oslo", ["It is in Oslo."], 1),
        ("Oslo", [], 0),
        ("Oslo", None, None),
    ],
)
def test_context_recall_counts_word_pairs(reference, contexts, expected):
    found = score("context_recall", references=[reference], contexts=contexts, answer="a")
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("key", "answer", "expected"),
    [
        ("2", "It is 5 GB [2].", 0),
        ("2", "It is 5 GB [1, 2].", 0),
        ("2", "1. Open it.\n2. It is 5 GB.", 0),
        ("2", "1. Open it.\n2. It is 2 GB [1].", 1),
        ("2", "[2]", 1),
        ("20", "It returns [10, 20].", 1),
        ("[2]", "It returns [2].", 1),
    ],
)
@pytest.mark.parametrize("metric", ["answer_match", "keyword_match"])
def test_citation_markers_and_list_numbers_match_nothing(metric, key, answer, expected):
    labels = {"references": [key], "expected_keywords": [key]}
    assert score(metric, answer=answer, contexts=["a", "b"], **labels) == expected


def test_a_named_metric_that_applies_to_no_case_says_why():
    report = ragmeter.evaluate([{"question": "Q?", "answer": "A"}], metrics=["answer_match"])
    assert report.summary.warnings == [
        "answer_match applied to no case: the case has no references."
    ]


def test_entities_ignore_case():
    row = {"expected_entities": ["Norda", "Keel"], "entities": ["NORDA", "Acme", "Zed"]}
    found = [score(f"entity_{name}", **row) for name in ("precision", "recall", "f1")]
    assert found == pytest.approx([1 / 3, 1 / 2, 2 / 5])


def test_entity_recall_reads_the_answer_when_no_entities_are_given():
    row = {"expected_entities": ["Norda", "Keel"], "answer": "Only norda."}
    assert (score("entity_recall", **row), score("entity_precision", **row)) == (0.5, None)


def test_a_refusal_without_text_scores_zero_rather_than_escaping_the_mean():
    assert score("answer_match", references=["Oslo"], status="not_in_docs") == 0


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.text("ab m120.,-+#%()_$\n", max_size=10))
def test_the_quick_path_for_ascii_gives_the_same_tokens(text):
    assert [*tokens(text), "é"] == tokens(f"{text} é")


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(min_size=1))
def test_any_text_with_a_token_contains_itself(text):
    assert has_phrase(text, text) or not tokens(text)
