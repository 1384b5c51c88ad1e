"""For each parser: a round trip holds, and any input gives a result or a clear error."""

import csv
import io
import json
import os
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.reading import read, texts

from ragmeter.errors import InputError
from ragmeter.inputs.names import NAMES
from ragmeter.inputs.trec import open_trec
from ragmeter.parsing.responses import FieldError, parse_response
from ragmeter.parsing.values import LiteralError, UnreadableError, parse_literal

EXAMPLES = int(os.environ.get("RAGMETER_TEST_EXAMPLES", "60"))
seeded = settings(derandomize=True, database=None, max_examples=EXAMPLES, deadline=None)

text = st.text(st.characters(codec="utf-8") | st.sampled_from("'\"\\,;|\t\r\n[]{}:# \u2028"))
sentence = text.map(lambda words: f"Tea {words}.")
scalars = st.none() | st.booleans() | st.integers() | st.floats() | text
rows = st.lists(
    st.fixed_dictionaries(
        {"question": sentence, "answer": sentence, "contexts": st.lists(text, max_size=3)}
    ),
    min_size=1,
    max_size=3,
)
KEYS = [
    *NAMES,
    *"""cases data columns tests vars assert type value defaultTest inputs outputs inputs.q
    messages conversation turns role content text conversationTurns prompt paragraphs qas answers
    __expected retrievedPassages resourceSpans scopeSpans spans traceId attributes key""".split(),  # noqa: SIM905
]
values = st.recursive(
    scalars | st.sampled_from(["user", "equals", "['a']", "{}"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4)
    ),
    max_leaves=12,
)
SAMPLES = [path.read_bytes() for path in sorted((Path(__file__).parent / "peers").iterdir())]
SAMPLES += [
    b"a_queries:\n  - &a {query: Q, reference: [x, 3.10]}\n  - <<: *a\n",
    b"q1 Q0 a 1 1 t\n" * 2,
]

SHAPES = {
    "Bedrock": """{"conversationTurns": [{"prompt": {"content": [{"text": "Q"}]},
        "referenceResponses": [{"content": [{"text": "R"}]}], "output": {"text": "A",
        "retrievedPassages": {"retrievalResults": [{"name": "d", "content": {"text": "C"}}]}}}]}""",
    "promptfoo": """{"prompts": [], "defaultTest": {"vars": {"a": 1}}, "tests": [{"metadata": {},
        "vars": {"query": "Q"}, "assert": [{"type": "contains-all", "value": ["{{a}}"]}]}]}""",
    "SQuAD": """{"data": [{"title": "T", "paragraphs": [{"context": "C",
        "qas": [{"id": "1", "question": "Q", "answers": [{"text": "R"}]}]}]}]}""",
    "LangSmith": """{"inputs": {"messages": [["user", "Q"]]}, "outputs": {"a": "R"}}""",
    "conversation": """{"id": 1, "conversation": {"messages": [{"role": "user", "content": "Q"},
        {"role": "assistant", "content": "A", "context": ["C"]}]}}""",
    "Azure": """{"query": "Q", "retrieval_ground_truth": [{"document_id": 1, "label": 2}],
        "retrieved_documents": [{"document_id": 1, "relevance_score": 2}]}""",
    "table": """{"columns": ["question", "history"], "data": [["Q", [["user", "H"]]]]}""",
    "trace": """{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "a", "spanId": "b",
        "parentSpanId": "", "startTimeUnixNano": "1", "status": {"code": 1}, "attributes": [
        {"key": "openinference.span.kind", "value": {"stringValue": "RETRIEVER"}},
        {"key": "input.value", "value": {"stringValue": "Q"}},
        {"key": "session.id", "value": {"intValue": "1"}},
        {"key": "retrieval.documents.0.document.id", "value": {"intValue": "1"}},
        {"key": "gen_ai.retrieval.documents", "value": {"arrayValue": {"values": []}}}]}]}]}]}""",
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "cases"


def read_or_refuse(source):
    """Whatever is read has to fit its types, since a run saves it and reads it back."""
    with suppress(InputError):
        for case, record in read(source).pairs:
            for value in (case, record):
                assert msgspec.json.decode(msgspec.json.encode(value), type=type(value)) == value


def as_table(given_rows, delimiter):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(given_rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(given_rows)
    return file.getvalue()


WRITERS = {
    "JSONL": lambda given: "\n".join(json.dumps(row, ensure_ascii=False) for row in given),
    "JSON": lambda given: json.dumps({"cases": given}, indent=1),
    "YAML": yaml.safe_dump,
    "CSV": lambda given: as_table(given, ","),
    "semicolons": lambda given: as_table(given, ";"),
    "TSV": lambda given: as_table(given, "\t"),
}


@pytest.mark.parametrize("form", WRITERS)
@seeded
@given(written=rows, encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_rows_survive_a_round_trip(path, form, written, encoding):
    path.write_bytes(WRITERS[form](written).encode(encoding))
    found = read(path)
    assert written == [
        {"question": case.question, "answer": response.answer, "contexts": texts(response)}
        for case, response in zip(found.cases, found.responses, strict=True)
    ]


@seeded
@given(st.lists(text, max_size=5))
def test_a_list_survives_json_python_and_numpy(items):
    for printed in (json.dumps(items), repr(items), str(np.array(items, dtype=object))):
        assert parse_literal(printed) == items


@seeded
@given(st.text("[](){}'\"\\,:= .-01aexuU\n", max_size=30))
def test_any_cell_is_a_value_or_a_clear_error(cell):
    with suppress(LiteralError, UnreadableError):
        assert isinstance(parse_literal(cell), list | dict | str | int | float | None)


@seeded
@given(st.dictionaries(st.sampled_from(KEYS), values, max_size=4), st.booleans())
def test_any_row_is_read_or_refused(row, has_question):
    read_or_refuse([{"question": "Q", **row} if has_question else row])


@pytest.mark.parametrize("shape", SHAPES)
@seeded
@given(data=st.data())
def test_a_peers_row_with_any_part_replaced_is_read_or_refused(shape, data):
    row = json.loads(SHAPES[shape])
    assert read([row]).cases[0].question == "Q"
    changed = json.loads(SHAPES[shape])
    holder, key = data.draw(st.sampled_from(list(parts_of(changed))))
    holder[key] = data.draw(values)
    read_or_refuse([changed])
    read_or_refuse([row, changed])


def parts_of(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from parts_of(value[key])


@seeded
@given(values)
def test_any_reply_is_read_or_refused(reply):
    with suppress(FieldError):
        response = parse_response(reply)
        assert msgspec.json.decode(msgspec.json.encode(response), type=type(response)) == response


@seeded
@given(st.sampled_from(SAMPLES), st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4))
def test_any_damaged_file_is_read_or_refused(path, sample, where, removed, added):
    at = int(where * len(sample))
    path.write_bytes(sample[:at] + added + sample[at + removed :])
    read_or_refuse(path)
    path.with_name("qrels").write_text("q1 0 a 1\n")
    with suppress(InputError):
        assert [record.id for record in open_trec(path.with_name("qrels"), path)[1]()] == ["q1"]
