import pytest

import ragmeter
from ragmeter.text.claims import claims
from ragmeter.text.refusal import is_refusal


def statements(text):
    return [claim.statement for claim in claims(text)]


@pytest.mark.parametrize(
    ("answer", "claimed"),
    [
        ("I can't find the price, but it ships in 2 days.", "it ships in 2 days."),
        ("It ships in 2 days, but I don't know the price.", "It ships in 2 days"),
        ("I don't know. It ships in 2 days.", "It ships in 2 days."),
        ("Ich weiß es nicht, aber es kostet 5 Euro.", "es kostet 5 Euro."),
        ("我不知道价格，但两天内发货。", "两天内发货。"),
        ("I have cancelled your order.", "I have cancelled your order."),
        ("According to the documents, it is free.", "it is free."),
    ],
)
def test_what_stands_beside_a_refusal_is_still_a_claim(answer, claimed):
    assert not is_refusal(answer)
    assert statements(answer) == [claimed]


@pytest.mark.parametrize(
    "text",
    [
        "I don't know.",
        "I don’t have enough information to answer that.",
        "I'm sorry, but I can't find that in the provided documents. Please contact support.",
        "Based on the provided context, I cannot answer this question.",
        "The provided context does not contain information about pricing.",
        "The documents don't say. They only discuss shipping.",
        "That information is not in the docs.",
        "There is no information about that in the context.",
        "Unfortunately I was unable to find an answer. Could you rephrase?",
        "N/A",
        "Dazu habe ich keine Informationen.",
        "Das weiß ich leider nicht.",
        "Désolé, je ne sais pas.",
        "Lo siento, no tengo información sobre eso.",
        "Não sei.",
        "Non lo so.",
        "Ik weet het niet.",
        "Nie wiem.",
        "Bilmiyorum.",
        "Я не знаю.",
        "لا أعرف.",
        "मुझे नहीं पता।",
        "抱歉，我不知道。",
        "申し訳ありませんが、わかりません。",
        "모르겠습니다.",
    ],
)
def test_refusals_are_recognised(text):
    assert is_refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No.",
        "None",
        "It does not support TLS.",
        "The API does not provide information about users.",
        "You cannot find deleted files in the trash after 30 days.",
        "We cannot provide refunds after 30 days.",
        "No information is stored on our servers.",
        'The song is called "I Don\'t Know Why".',
        "Der Server speichert keine Passwörter.",
        "Refunds are not available.",
    ],
)
def test_negative_answers_are_no_refusals(text):
    assert not is_refusal(text)


@pytest.mark.parametrize("ending", ["I have access to", "you provided", "available to me"])
def test_a_refusal_may_say_whose_documents_it_means(ending):
    assert is_refusal(f"Unfortunately, that isn't covered in the docs {ending}.")


def test_a_reference_that_is_a_refusal_expects_one():
    case = {"question": "What is the founder's shoe size?", "references": ["I don't know."]}
    rows = [
        {**case, "id": "declines", "answer": "The documents do not contain this information."},
        {**case, "id": "invents", "answer": "It is 44."},
    ]
    report = ragmeter.evaluate(rows, metrics=["expected_status", "answer_match"])
    assert [each.diagnosis for each in report.rows.results()] == [None, "missed_refusal"]
