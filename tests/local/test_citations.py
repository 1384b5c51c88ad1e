import pytest

from ragmeter.records.response import Context
from ragmeter.text.citations import citations

CONTEXTS = [
    {"id": "faq", "text": "Refunds take five days."},
    {"id": "price-list", "kind": "table", "text": "| Plan | Price |\n|---|---|\n| Solo | $9 |"},
    {"id": "w1", "kind": "web", "source": "https://example.com/tea", "text": "Tea is from China."},
]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("See [1, 2].", ["1", "2"]),
        ("See [1-3] and[4][5].", ["1", "2", "3", "4", "5"]),
        ("See[^1].\n\n[^1]: A note.", ["1"]),
        ("See [doc-7; guide.md] and [Source 2].", ["doc-7", "guide.md", "2"]),
        ("See [the page](https://example.com/a_(b)).", ["https://example.com/a_(b)"]),
        ("See [faq].", ["faq"]),
        ("见【1】。", ["1"]),
        ("Use `items[1]`, or\n```\nb[2]\n```", []),
        ("Use a[0], a range of [0, 1], [optional] flags [sic] from [2020].", []),
        ("- [x] Open http://localhost:8080 ![logo](a.png)", []),
    ],
)
def test_citations_are_read_in_every_common_form(text, ids):
    assert [each.id for each in citations(text, [Context(id="faq")])] == ids


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ({"answer": "A [faq]. B [2]. C [tea](https://example.com/tea/#history)."}, 1.0),
        ({"answer": "A [1]. B [4]."}, 0.5),
        ({"answer": "A.", "source_ids": ["faq", "doc-9"]}, 0.5),
        ({"answer": "A [page](https://example.org/made-up)."}, 0.0),
        ({"answer": "Nothing is cited."}, None),
    ],
)
def test_validity_is_the_share_of_cited_ids_that_were_returned(score, response, expected):
    assert score("citation_validity", contexts=CONTEXTS, **response)[0] == expected


def test_a_number_is_no_position_when_the_ids_are_numbers(score):
    contexts = [{"id": "3", "text": "a"}, {"id": "4", "text": "b"}]
    value, reason, _ = score("citation_validity", answer="A [1]. B [4].", contexts=contexts)
    assert (value, reason) == (0.5, "cites 1, which is not among the contexts")


def test_coverage_counts_sentences_and_list_items_but_no_headings(score):
    answer = "# Plans\nSolo costs $9. [2]\n\nNote:\n- Refunds take five days [1]\n- Tea is free\n"
    value, _, details = score("citation_coverage", answer=answer, contexts=CONTEXTS)
    assert (value, details) == (pytest.approx(2 / 3), {"uncited": ["Tea is free"]})


@pytest.mark.models
def test_a_true_sentence_that_cites_the_wrong_passage_is_not_supported(score):
    answer = "The Solo plan costs $9 [2]. Tea comes from China [w1]. A refund takes 5 days [w1]."
    value, _, details = score("citation_support", answer=answer, contexts=CONTEXTS)
    assert value == pytest.approx(2 / 3)
    assert [[e["context"] for e in c["evidence"]] for c in details["claims"]] == [[1], [2], []]


@pytest.mark.models
def test_source_ids_stand_behind_an_answer_without_markers(score):
    row = {"answer": "A refund takes 5 days.", "contexts": CONTEXTS}
    assert score("citation_support", source_ids=["faq"], **row)[0] == 1
    assert score("citation_support", source_ids=["w1"], **row)[0] == 0


BLOB = "leisure.pdf#page=2: The pool opens at 7 am.\n\nparking.pdf#page=1: Parking is free."
AZURE = [{"id": "0", "text": "a"}, {"id": "0", "text": "b"}]


@pytest.mark.parametrize(
    ("answer", "contexts", "expected"),
    [
        ("A [leisure.pdf#page=2].", [BLOB], 1.0),
        ("A [made-up.pdf#page=2].", [BLOB], 0.0),
        ("A [2].", ["[1] One.\n[2] Two."], 1.0),
        ("A [doc1]. B [citation:2]. C [1].", AZURE, 1.0),
        ("A [doc3].", AZURE, 0.0),
        ("A [doc1].", [{"id": "doc7", "text": "a"}], 0.0),
        ("A [ID:0]. B [ID:2].", ["a", "b"], 0.5),
        ("A [Document 0]. B [Document 1].", ["a", "b"], 1.0),
        ("A (Passage 3).", ["a", "b"], 0.0),
        ("A (Source: other.pdf).", [{"source": "faq.pdf", "text": "a"}], 0.0),
        ("A (Source: faq.pdf).", ["a", "b"], None),
        ("A【6:1†source】.", ["a"], None),
    ],
)
def test_a_citation_is_invalid_only_if_it_could_have_named_a_context(
    score, answer, contexts, expected
):
    assert score("citation_validity", answer=answer, contexts=contexts)[0] == expected
