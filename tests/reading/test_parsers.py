"""The small parsers: a round trip holds, and any input gives a result or a clear error."""

import json
from contextlib import suppress
from math import isfinite
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragmeter.calls.bodies import EventReader
from ragmeter.config.load import load_config
from ragmeter.errors import CallError, InputError
from ragmeter.inputs.state import start_reading
from ragmeter.inputs.trec import read_judgments
from ragmeter.llm.base import Completion, read_object
from ragmeter.parsing.fields import follow, read_fields
from ragmeter.parsing.values import FieldError, as_count, as_number
from ragmeter.review.document import ReviewDocument
from ragmeter.review.formats import parse_csv, parse_json, render_csv, render_json
from ragmeter.text.citations import citations

seeded = settings(derandomize=True, database=None, max_examples=60, deadline=None)
word = st.text("abcé_", min_size=1, max_size=4)
text = st.text("ab é{}[]\"'\\,;:=`\n")
data = st.recursive(
    st.none() | st.integers() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(word, inner, max_size=3),
    max_leaves=6,
)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("parsers") / "file"


@seeded
@given(st.integers(0, 10**9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_survives_each_countrys_spelling(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert as_number(written) == cents / 100


@seeded
@given(st.text("019,. -e", max_size=10))
def test_any_text_is_a_number_or_a_clear_error(written):
    for read in (as_number, as_count):
        with suppress(FieldError):
            assert all(map(isfinite, read_fields({"n": written}, [("n", "n", read)]).values()))


@seeded
@given(
    st.dictionaries(word, st.dictionaries(word, st.integers(-2, 3), min_size=1), min_size=1),
    st.sampled_from(["{} 0 {} {}\n", "{}\t0\t{}\t{}\r\n", "{} 0\t{}\t{}\n", "{}\t{}\t{}\n"]),
)
def test_judgments_survive_a_round_trip(path, grades, form):
    lines = [form.format(query, *pair) for query in grades for pair in grades[query].items()]
    path.write_bytes("".join(lines).encode())
    assert read_judgments(start_reading(path, answers=False)) == grades


@seeded
@given(made_of("q", "0", "1", "nan", " ", "\t", "\n", "#", '"', "q 0 d 1\n"))
def test_any_text_is_judgments_or_a_clear_error(path, written):
    path.write_text(written)
    with suppress(InputError):
        assert all(read_judgments(start_reading(path, answers=False)).values())


def events_in(stream, size):
    reader = EventReader()
    pieces = [stream[at : at + size] for at in range(0, len(stream), size)]
    return [event for piece in [*pieces, b""] for event in reader.feed(piece)]


@seeded
@given(st.lists(data), st.sampled_from(["\n", "\r\n"]), st.integers(1, 20))
def test_events_survive_a_stream_in_pieces_of_any_size(events, end, size):
    stream = "".join(f"data: {json.dumps(one, ensure_ascii=False)}{end}{end}" for one in events)
    assert list(map(json.loads, events_in(stream.encode(), size))) == events


@seeded
@given(made_of("data:", "event:", ":", " ", "\n", "\r", "é"), st.integers(1, 5))
def test_any_stream_gives_the_same_events_however_it_is_split(stream, size):
    assert events_in(stream.encode(), size) == events_in(stream.encode(), 1000)


@seeded
@given(data, st.sampled_from(["%s", "```json\n%s\n```", "<think>{</think>%s", "So: %s. Done {x}"]))
def test_a_judges_object_survives_its_wrapping(value, form):
    reply = Completion(form % json.dumps({"verdict": value}))
    assert read_object(reply, ["verdict"]) == {"verdict": value}


@seeded
@given(made_of("{", "}", "[", '"', '"a":', "1", ",", "\\", "```", "<think>", "</think>", '{"a":1}'))
def test_any_reply_gives_an_object_or_a_clear_error(reply):
    with suppress(CallError):
        assert isinstance(read_object(Completion(reply), ["a"]), dict)


def paths_in(value, before=""):
    yield before, value
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            step = f".{key}" if isinstance(key, str) else f"[{key}]"
            yield from paths_in(value[key], before + step)


@seeded
@given(data, made_of("a", ".", "[", "]", "*", "0", "-1", "$"))
def test_a_field_path_finds_every_part_and_any_path_gives_data(value, any_path):
    for name, part in paths_in(value):
        assert follow(value, name) == part
    assert isinstance(follow(value, any_path), dict | list | str | int | None)


@seeded
@given(st.lists(st.integers(1, 99), min_size=1, max_size=4, unique=True))
def test_citations_survive_a_round_trip_and_code_holds_none(numbers):
    answer = f"Take `items[0]`. See {numbers}."
    assert [int(one.id) for one in citations(answer)] == numbers


@seeded
@given(made_of("[", "]", "(", ")", "^", "1", "-", ",", " ", "`", "\n", ": ", "a://b", "【", "】"))
def test_any_answers_citations_lie_inside_it(answer):
    assert all(0 <= one.start < one.end <= len(answer) for one in citations(answer))


@pytest.mark.parametrize(("render", "parse"), [(render_csv, parse_csv), (render_json, parse_json)])
@seeded
@given(note=text.map(lambda words: f"Tea {words}."))
def test_a_reviewers_note_survives_a_round_trip(render, parse, note):
    entry = {"id": "a", "trial": 1, "judgments": {"right": None}, "note": note}
    written = render(ReviewDocument(Path("file"), {"rubric": {"right": "Is it?"}}, [entry]))
    assert parse(written.decode("utf-8-sig"), Path("file")).entries[0]["note"] == note


@pytest.mark.parametrize("parse", [parse_csv, parse_json])
@seeded
@given(written=made_of("id,trial\n", '{"reviews":', "format", "a", "1", *',;"\n[]{}'))
def test_any_text_is_a_review_file_or_a_clear_error(parse, written):
    with suppress(InputError):
        assert isinstance(parse(written, Path("file")).entries, list)


@seeded
@given(made_of("seed", "metrics", "kind", "[target]\n", "[gate]\n", " = ", '"${A}"', *'1"[]{}.\n'))
def test_any_text_is_a_config_or_a_clear_error(path, written):
    path.write_text(written)
    with suppress(InputError):
        assert load_config(path).origin == str(path)
