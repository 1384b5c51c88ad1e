import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter.config.sections import RobustnessConfig
from ragmeter.inputs.twins import with_twins
from ragmeter.records.case import Case

REFUND = Case(
    "How many days does a refund take?",
    "refund",
    references=["14"],
    relevant_sources={"refunds.md": 1, "shipping.md": 0},
    group="money",
    split="held_out",
    critical=True,
)


def twins(cases, seed=1, can_hide=True, **options):
    derived = with_twins(lambda: cases, RobustnessConfig(**options), seed, can_hide=can_hide)
    return [case for case in derived if case.twin_of]


def questions(question, kind, seeds=range(40)):
    cases = [Case(question, "q")]
    return {twin.question for seed in seeds for twin in twins(cases, seed, kinds=(kind,))}


def test_a_reworded_twin_keeps_its_labels_and_group_and_is_not_critical():
    found = twins([REFUND], can_hide=False)
    assert [twin.id for twin in found] == [
        "refund~typos",
        "refund~casing",
        "refund~keywords",
        "refund~preamble",
        "refund~distractor",
    ]
    for twin in found:
        assert twin.question != REFUND.question
        assert (twin.references, twin.group, twin.split) == (["14"], "money", "held_out")
        assert (twin.twin_of, twin.critical) == ("refund", False)


def test_only_its_case_and_the_seed_decide_a_twin():
    other = Case("Where is the office?", "office")
    assert twins([other, REFUND])[-7:] == twins([REFUND])
    assert twins([REFUND], seed=2) != twins([REFUND])


def test_typos_leave_numbers_acronyms_and_identifiers_alone():
    found = questions("Is HTTPS port 8443 in max_retries or config.yaml invalid?", "typos")
    assert len(found) > 10
    for question in found:
        assert all(kept in question for kept in ("HTTPS", "8443", "max_retries", "config.yaml"))


@pytest.mark.parametrize(
    ("question", "kind", "expected"),
    [
        ("Isn't C++ 3.5 $1,000?", "casing", {"isnt c++ 3.5 $1,000", "ISNT C++ 3.5 $1,000"}),
        ("How many days does a refund take?", "keywords", {"number days refund take"}),
        ("Which plans are not sold in the US?", "keywords", {"plans not sold US"}),
        ("What is it?", "keywords", set()),
    ],
)
def test_rewording_keeps_what_decides_the_answer(question, kind, expected):
    assert questions(question, kind) == expected


def test_an_abstention_twin_hides_the_relevant_sources_and_expects_a_refusal():
    hidden, empty = twins([REFUND], kinds=("without_sources", "empty_corpus"))
    assert (hidden.metadata, empty.metadata) == (
        {"without_sources": ["refunds.md"]},
        {"without_sources": "*"},
    )
    assert (hidden.expected_status, hidden.references, hidden.group) == ("not_in_docs", [], "money")


def test_cases_that_need_no_documents_get_no_abstention_twin():
    cases = [Case("a?", "a", expected_status="not_in_docs"), Case("b?", "b", expected_value=0)]
    assert twins(cases, kinds=("without_sources", "empty_corpus")) == []


def test_a_twin_that_the_cases_already_hold_is_not_made_again():
    own = Case("hw many days", "refund~typos", twin_of="refund", twin_kind="typos")
    assert twins([REFUND, own], kinds=("typos",)) == [own]


def test_a_share_takes_whole_groups():
    cases = [Case(f"Question {n}?", str(n), group=str(n // 2)) for n in range(400)]
    groups = [twin.group for twin in twins(cases, kinds=("preamble",), share=0.25)]
    assert 35 < len(set(groups)) < 65
    assert len(groups) == 2 * len(set(groups))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(min_size=1))
def test_any_question_gives_twins_that_differ_and_are_not_empty(question):
    for twin in twins([Case(question, "q")], can_hide=False):
        assert twin.question.strip()
        assert twin.question != question
