import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter import Context
from ragmeter.text.claims import claims
from ragmeter.text.language import foreign_language
from ragmeter.text.refusal import is_refusal
from ragmeter.text.sentences import sentence_spans, sentences

MESSY = st.text("ab A.!?。1,[]()`|#*-:\n", max_size=80)


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee paid $3.50 in the U.S. store."],
        ["J. A. Smith left the U.S.", "The end came later."],
        ["Call System.Text, e.g. in Fig. 3.", "Done!"],
        ["It is free.[1]", "It is fast. [2]", 'He said "Go."', "She went."],
        ["i agree .", "they do"],
        ["A line that was\nwrapped by an editor."],
        ["यह राजधानी है।", "वह शहर है।"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_chinese_and_japanese_need_no_space_after_a_stop():
    assert sentences("东京是首都。人口很多。本当ですか？はい。") == [
        "东京是首都。",
        "人口很多。",
        "本当ですか？",
        "はい。",
    ]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(MESSY)
def test_splitting_loses_nothing_and_claims_stay_inside_the_text(text):
    kept = "".join(text[start:end] for start, end in sentence_spans(text))
    assert "".join(kept.split()) == "".join(text.split())
    assert all(0 <= claim.start < claim.end <= len(text) for claim in claims(text))


def statements(text):
    return [claim.statement for claim in claims(text)]


def test_layout_and_pleasantries_are_no_claims():
    answer = """Great question!

## Backups
**Retention**
Here is what I found:

- Backups are kept for **35 days** on every plan [1].
1. Restoring one overwrites the current `main` database.

```sh
restore --now. Really.
```
Would you like to know more? I hope this helps!

Sources:
- [1] backups.md
"""
    assert statements(answer) == [
        "Backups are kept for 35 days on every plan.",
        "Restoring one overwrites the current main database.",
    ]


@pytest.mark.parametrize(
    ("sentence", "is_claim"),
    [
        ("Delete all your backups and reinstall:", True),
        ("You must then pay a $500 fee and run:", True),
        ("To restart the agent, run:", False),
        ("You can use the following command:", False),
        ("For example:", False),
    ],
)
def test_a_sentence_before_code_is_a_claim_unless_it_only_points_there(sentence, is_claim):
    assert statements(f"{sentence}\n\n```sh\nrestart\n```") == [sentence] * is_claim


def test_a_heading_that_the_contexts_name_is_the_subject_of_its_short_items():
    answer = "### Starter\n- Costs $9\n- Has 5 seats\n\n### Summary\n- Cheap"
    found = claims(answer, [Context(text="The Starter plan costs $9.")])
    assert [each.statement for each in found] == [
        "Starter: Costs $9",
        "Starter: Has 5 seats",
        "Cheap",
    ]


def test_an_item_that_is_a_sentence_is_read_without_its_introduction():
    assert statements("Here is my summary:\n- Backups are kept") == ["Backups are kept"]


def test_an_offer_with_a_figure_is_a_claim():
    assert statements("Feel free to ask. Feel free to call 555-0199.") == [
        "Feel free to call 555-0199."
    ]


def test_a_short_item_is_read_with_its_introduction_and_a_row_with_its_header():
    assert statements("Logs export as:\n- CSV\n- JSON") == [
        "Logs export as: CSV",
        "Logs export as: JSON",
    ]
    assert statements("| Plan | Price |\n|---|---|\n| Solo | $9 |") == ["Plan: Solo, Price: $9."]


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


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The capital of Japan is Tokyo (東京).", None),
        ("Los Angeles", None),
        ("Die Hauptstadt ist Berlin und liegt im Osten.", "German"),
        ("东京是首都。", "Chinese or Japanese"),
        ("Столица — Москва.", "Cyrillic script"),
    ],
)
def test_text_that_is_not_english_is_named(text, language):
    assert foreign_language(text) == language


@pytest.mark.parametrize("ending", ["I have access to", "you provided", "available to me"])
def test_a_refusal_may_say_whose_documents_it_means(ending):
    assert is_refusal(f"Unfortunately, that isn't covered in the docs {ending}.")
