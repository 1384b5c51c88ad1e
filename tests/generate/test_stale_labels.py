from ragmeter.inputs.stale import stale_warnings
from ragmeter.records.case import Case, Turn

DOCUMENTS = {"refunds.md": "A refund takes\n14 days. It goes to the card.", "ports.md": "Use 8080."}


def warnings(*cases, **corpus):
    return stale_warnings(lambda: cases, **corpus)


def test_labels_that_still_hold_give_no_warning():
    moved = Case(
        "a", "a", relevant_sources={"ports.md": 1, "old.md": 0}, evidence=["takes 14 Days"]
    )
    passage = Case(
        "b", "b", evidence=["A refund takes 14 days. It goes to a card."], evidence_match="overlap"
    )
    assert warnings(moved, passage, documents=DOCUMENTS) == []


def test_lost_sources_evidence_and_chunks_are_counted_and_named():
    cases = [Case("q", f"c{n}", relevant_sources={"old.md": 1}) for n in range(5)]
    cases += [Case("q", "days", evidence=["4 days"]), Case("q", "cut", relevant={"ports.md#1": 1})]
    assert warnings(*cases, documents=DOCUMENTS, chunk_ids={"ports.md#2"}) == [
        '5 cases have a source that is not in the corpus: c0 ("old.md"), c1 ("old.md"), '
        'c2 ("old.md") and 2 more.',
        '1 case has evidence that is not in the corpus: days ("4 days").',
        "1 case has a chunk id that is not in the index (evidence survives re-chunking): "
        'cut ("ports.md#1").',
    ]


def test_nearly_the_same_question_in_both_splits_is_a_leak():
    asked = "How many days does a refund to a card take in 2024?"
    assert warnings(
        Case(asked, "kept", split="held_out"),
        Case("how many days does the refund to a card take in 2024", "near"),
        Case(asked.replace("2024", "2025"), "other-year"),
        Case(asked, "follow-up", history=[Turn("user", "I bought five gift vouchers by post.")]),
        Case("How many days does delivery take?", "unrelated"),
    ) == ['1 case has nearly the question of a held-out case, outside that split: near ("kept").']
