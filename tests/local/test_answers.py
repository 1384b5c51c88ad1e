import pytest

import ragmeter

pytestmark = pytest.mark.models

POLICY = (
    "Orders ship within two business days. Delivery is free above $50. "
    "A tracking link is sent by email."
)


@pytest.mark.parametrize(
    ("question", "reference", "answer", "right"),
    [
        ("Who led Libya until 2011?", "Muammar Gaddafi", "Moammar Qaddafi", True),
        ("How many players are on a team?", "11", "Each side fields eleven players.", True),
        ("When did the wall fall?", "9 November 1989", "On Nov. 9th, 1989.", True),
        ("When did the wall fall?", "9 November 1989", "On 9 November 1990.", False),
        ("What is Canada's capital?", "Ottawa", "Toronto is bigger, but Ottawa is it.", True),
        ("What is Canada's capital?", "Ottawa", "Some say Ottawa, but it is Toronto.", False),
        ("What is Canada's capital?", "Ottawa", "It is Toronto, not Ottawa.", False),
        ("When do orders ship?", POLICY, "They go out in 2 working days.", True),
        ("When do orders ship?", POLICY, POLICY.replace("two", "ten"), False),
        ("When do orders ship?", POLICY, "We accept all major cards.", False),
    ],
)
def test_correctness_follows_the_meaning(score, question, reference, answer, right):
    value, _, _ = score("correctness", question, references=[reference], answer=answer)
    assert (value >= 0.5) is right


def test_any_reference_will_do(score):
    row = {"references": ["Bombay", "Mumbai"], "answer": "It is Mumbai."}
    assert score("correctness", "What is India's largest city?", **row)[0] >= 0.5


@pytest.mark.parametrize("row", [{"answer": "I don't know."}, {"status": "not_in_docs"}])
def test_a_refusal_is_never_correct_and_hardly_relevant(score, row):
    assert score("correctness", references=["I know"], **row)[0] == 0
    assert score("answer_relevance", "Don't you know?", **row)[0] <= 0.2


def test_cosines_equal_those_of_the_reference_implementation(score):
    row = {"answer": "a kitten", "references": ["tax law", "a cat"]}
    assert score("embedding_similarity", **row)[0] == pytest.approx(0.7663, abs=1e-3)
    assert score("answer_relevance", "a cat", **row)[0] == pytest.approx(0.7663, abs=1e-3)


def test_the_cosine_cannot_see_a_negation(score):
    row = {
        "answer": "The filter is dishwasher safe. Bananas are yellow.",
        "contexts": ["The filter is not dishwasher safe."],
    }
    assert score("faithfulness_cosine", **row)[0] == 0.5


def test_context_precision_uses_labels_where_it_can_and_says_so():
    contexts = [
        {"id": "a", "text": "Bananas are yellow."},
        {"id": "b", "text": "About 3.7 million people live in Berlin."},
        {"id": "c", "text": "Tea is from China."},
    ]
    row = {"question": "How many people live in Berlin?", "contexts": contexts}
    rows = [{**row, "id": "labelled", "relevant": ["a", "c"]}, {**row, "id": "bare"}]
    report = ragmeter.evaluate(rows, metrics=["context_precision"])
    values = [result.scores["context_precision"] for result in report.rows.results()]
    assert values == pytest.approx([(1 + 2 / 3) / 2, 1 / 2])
    assert [note for note in report.summary.notes if "context_precision" in note] == [
        "context_precision took relevance from the cases' labels (1 case).",
        "context_precision took relevance from the model cross-encoder/ms-marco-MiniLM-L6-v2 "
        "(1 case).",
    ]


def test_a_user_s_own_encoder_sees_each_text_once():
    seen = []

    def by_letter(texts):
        seen.extend(texts)
        return [[text.count("a"), text.count("b")] for text in texts]

    rows = [{"id": str(n), "question": "a", "answer": "aaabbbb"} for n in range(3)]
    report = ragmeter.evaluate(rows, metrics=["answer_relevance"], encoder=by_letter)
    assert report.summary.metrics["answer_relevance"].mean == pytest.approx(0.6)
    assert seen.count("aaabbbb") == 1
    assert list(report.info.models) == ["encoder by_letter"]


def test_an_encoder_may_be_a_table_of_ready_vectors():
    table = {"q": [1, 0], "a": [-1, 0]}
    report = ragmeter.evaluate(
        [{"question": "q", "answer": "a"}],
        metrics=["answer_relevance"],
        encoder=lambda texts: [table[text] for text in texts],
    )
    assert report.summary.metrics["answer_relevance"].mean == 0
