import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter.text.claims import claims
from ragmeter.text.language import foreign_language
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
