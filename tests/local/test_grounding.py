import pytest

import ragmeter

pytestmark = pytest.mark.models

CONTEXTS = [
    "The Aurora kettle holds 1.7 litres. It switches off when the water boils. "
    "The filter is not dishwasher safe.",
    "Nordlys launched the Aurora kettle on 12 March 2019. Its designer was Maja Berg.",
]


@pytest.mark.parametrize(
    "answer",
    [
        "The kettle has a capacity of 1.7 litres.",
        "Once the water is boiling, the Aurora turns itself off.",
        "The Aurora kettle, launched in 2019, holds 1.7 litres.",
        "Sure! Maja Berg designed the kettle. Let me know if you need more.",
    ],
)
def test_a_paraphrase_is_grounded_even_across_chunks(score, answer):
    assert score("grounded", answer=answer, contexts=CONTEXTS)[0] >= 0.5


@pytest.mark.parametrize(
    "answer",
    [
        "The Aurora kettle holds 1.9 litres.",
        "The Aurora kettle holds 1.7 gallons.",
        "Nordlys launched the Aurora kettle on 12 May 2019.",
        "Its designer was Maja Borg.",
        "The filter is dishwasher safe.",
        "It switches on when the water boils.",
        "The Aurora kettle holds 1.7 litres and has a two-year warranty.",
        "I can't find the price, but it ships in 2 days.",
    ],
)
def test_a_changed_or_added_fact_is_caught(score, answer):
    assert score("grounded", answer=answer, contexts=CONTEXTS)[0] < 0.5


def test_each_claim_is_saved_with_its_verdict_and_its_evidence(score):
    answer = "The kettle holds 1.7 litres. The filter is dishwasher safe. Shipping is free."
    value, reason, details = score("faithfulness", answer=answer, contexts=CONTEXTS)
    assert value == pytest.approx(1 / 3)
    assert reason == (
        '"The filter is dishwasher safe." is contradicted by the contexts (2 of 3 claims fail)'
    )
    assert [(c["start"], c["end"], c["verdict"], c["evidence"]) for c in details["claims"]] == [
        (0, 28, "supported", [{"context": 0, "start": 0, "end": 35}]),
        (29, 59, "contradicted", [{"context": 0, "start": 74, "end": 108}]),
        (60, 77, "unsupported", []),
    ]


def test_evidence_at_the_end_of_a_long_context_counts(score):
    filler = " ".join(f"Room {number} was painted last spring." for number in range(3000))
    contexts = [f"{filler} The vault opens with the code 7391."]
    assert score("faithfulness", answer="The vault's code is 7391.", contexts=contexts)[0] == 1


def test_a_bare_phrase_is_read_as_the_answer_to_its_question(score):
    row = {"question": "Who designed the kettle?", "contexts": CONTEXTS}
    assert score("grounded", answer="Maja Berg", **row)[0] >= 0.5
    assert score("grounded", answer="Tom Ford", **row)[0] < 0.5


@pytest.mark.parametrize(
    ("row", "faithfulness", "grounded"),
    [
        ({"answer": "I don't know.", "contexts": CONTEXTS}, None, None),
        ({"status": "not_in_docs", "contexts": CONTEXTS}, None, None),
        ({"answer": "It holds 1.7 litres.", "contexts": []}, 0, 0),
        ({"answer": "It holds 1.7 litres."}, None, None),
        ({"answer": "Great question!", "contexts": CONTEXTS}, None, pytest.approx(0.25, abs=0.25)),
    ],
)
def test_answers_that_cannot_be_checked_claim_by_claim(score, row, faithfulness, grounded):
    assert (score("faithfulness", **row)[0], score("grounded", **row)[0]) == (
        faithfulness,
        grounded,
    )


def test_a_false_claim_with_a_valid_citation_fails_its_case():
    row = {"question": "How big?", "answer": "The kettle holds 3 litres [1].", "contexts": CONTEXTS}
    report = ragmeter.evaluate([row], metrics=["grounded", "citation_validity"]).to_dict()
    [result] = report["results"]
    assert (result["diagnosis"], result["scores"]["citation_validity"]) == ("unsupported_claim", 1)


def test_the_report_names_a_model_for_another_language():
    row = {"question": "首都是哪里？", "answer": "东京是首都。", "contexts": ["东京是首都。"]}
    report = ragmeter.evaluate([row], metrics=["faithfulness", "grounded"])
    [warning] = [each for each in report.summary.warnings if "English" in each]
    assert "mDeBERTa-v3-base-xnli-multilingual-nli-2mil7" in warning
    assert "(1 case)" in warning


def test_a_subject_copied_onto_another_sentence_is_caught(score):
    contexts = [
        "The northern branch of the line was opened to passengers in 1904. "
        "The station at Hill Road was closed after a fire in the winter of 1961."
    ]
    spliced = "The northern branch of the line was closed after a fire in the winter of 1961."
    joined = contexts[0].replace(". The", ", and the")
    assert score("grounded", answer=spliced, contexts=contexts)[0] < 0.5
    assert score("grounded", answer=joined, contexts=contexts)[0] >= 0.5


@pytest.mark.parametrize(("answer", "expected"), [("57.5", 1), ("57", 0)])
def test_the_cell_of_a_query_s_result_supports_itself(score, answer, expected):
    table = {"kind": "table", "text": "| max(gigabytes) |\n| --- |\n| 57.5 |"}
    row = {"question": "How large was the largest job?", "contexts": [table]}
    assert score("faithfulness", answer=answer, **row)[0] == expected
