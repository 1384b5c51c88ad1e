"""Fields, ids, groups and the errors of a case set."""

from pathlib import Path

import msgspec
import pytest
from support.reading import read, refusal, texts

from ragmeter.errors import InputError
from ragmeter.inputs.reader import read_responses, read_rows
from ragmeter.records.case import Case, Turn
from ragmeter.records.response import Context, Response, Usage

FULL = Case(
    "Which port?",
    id="port",
    history=[Turn("user", "Hi"), Turn("assistant", "Hello")],
    references=["8080", "[1, 2]"],
    split="held_out",
    group="ports",
    category="setup",
    relevant={"c1": 2.0, "c2": 0.0},
    relevant_sources={"setup.md": 1.0},
    evidence=["port 8080"],
    evidence_match="overlap",
    expected_status="answered",
    expected_keywords=["8080"],
    expected_entities=["Kettle"],
    expected_labels={"mode": ["local", "hybrid"]},
    expected_value=[[1, "a"]],
    reference_sql="SELECT 1",
    critical=True,
    twin_of="first",
    twin_kind="typo",
    metadata={"hop_depth": 2, "answer": "kept"},
)


def test_a_saved_case_and_a_case_object_read_back_equal(save):
    assert read(save(msgspec.json.encode(FULL))).cases == [FULL]
    assert read([FULL]).cases == [FULL]


def test_a_loosely_filled_case_object_is_put_right_and_left_unchanged():
    given = Case("Which port?", references="8080", relevant=[7])
    (case,) = read([given]).cases
    assert (case.references, case.relevant, given.id) == (["8080"], {"7": 1.0}, "")


def test_a_row_gives_its_response_and_latency():
    row = {
        "question": "Which port?",
        "answer": "8080",
        "contexts": [{"id": 7, "text": "Port 8080.", "source": "a.md", "score": 1}],
        "usage": {"prompt_tokens": 9},
        "output_tokens": 2,
        "labels.mode": "local",
        "latency_ms": 12,
    }
    (record,) = read([row]).records
    assert record.latency_ms == 12.0
    assert record.response == Response(
        "8080",
        [Context("Port 8080.", "7", "a.md", 1.0)],
        labels={"mode": "local"},
        usage=Usage(9, 2),
    )


def test_other_names_of_fields_are_read_and_the_rest_is_metadata():
    row = {"query": "Q", "ground_truth": 8080, "expected_mode": "local", "hop_depth": 2}
    (case,) = read([row]).cases
    assert case.references == ["8080"]
    assert case.expected_labels == {"mode": ["local"]}
    assert case.metadata == {"hop_depth": 2}


def test_without_answers_the_response_columns_are_dropped():
    found = read([{"question": "Q", "answer": "A", "contexts": ["C"]}], answers=False)
    assert found.pairs[0][1] is None
    assert found.cases[0].metadata == {}
    assert '--map references="answer"' in found.warnings


def test_an_id_comes_from_the_question_and_survives_reordering():
    assert [case.id for case in read(["a", "b"]).cases] == ["q-ca978112ca1b", "q-3e23e8160039"]
    assert [case.id for case in read(["b", "a"]).cases] == ["q-3e23e8160039", "q-ca978112ca1b"]


@pytest.mark.parametrize("between", [1, 30_000])
def test_repeats_of_a_question_are_numbered_and_all_share_a_group(between):
    others = [f"other {number}" for number in range(between)]
    cases = read([*others, "a", "b", "a", "a"]).cases[between:]
    assert [(case.id, case.group) for case in cases] == [
        ("q-ca978112ca1b", "q-ca978112ca1b"),
        ("q-3e23e8160039", None),
        ("q-ca978112ca1b-2", "q-ca978112ca1b"),
        ("q-ca978112ca1b-3", "q-ca978112ca1b"),
    ]


def test_an_id_is_the_same_however_an_accent_is_composed():
    assert read(["Caf\u00e9?"]).cases[0].id == read(["Cafe\u0301?"]).cases[0].id


def test_rows_with_ids_stream():
    def endless():
        yield {"id": "a", "question": "Q"}
        raise AssertionError("read too far")

    assert next(read_rows(endless(), answers=False))[0].id == "a"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "cases: there are no cases in it"),
        ("\n \n", "cases: there are no cases in it"),
        ("[]", "cases: there are no cases in it"),
        ('{"name": "x", "cases": []}', "cases: there are no cases in it"),
        ("question,answer\n", "cases: there are no cases in it"),
        (
            '{"id":"a","question":"Q"}\n\n{"id":"a","question":"R"}',
            'cases, line 3: id "a" is also on line 1. Rename one.',
        ),
        (
            'id,question\n7,"two\nlines"\n7.0,R',
            'cases, line 4: id "7" is also on line 2. Rename one.',
        ),
        (
            '{"question":"Q","group":"g"}\n{"question":"R","group":"g","split":"held_out"}',
            'line 2: group "g" is in the held_out split here and in development on line 1',
        ),
        (
            '{"question":"Q","split":"held_out"}\n{"question":"Q"}',
            "line 2: this question is in the development split here and in held_out on line 1",
        ),
        ('{"question":"Q"}\n{"question":" "}', 'line 2: "question" is empty'),
        ('{"question":"Q"}\n{"question":["a"]}', 'line 2: "question" must be text'),
        ('{"question":"Q"}\n{"question":"R"\n{"question":"S"}', "line 2: this is not valid JSON"),
        ('{"question":"Q"}\n{"question":"R', "line 2: this is not valid JSON: the file ends"),
        ('{"question":"Q"}\nnonsense\n', "line 2: this is not valid JSON"),
        ('nonsense\n{"question":"Q"}\n', "line 1: this is not valid JSON"),
        ('{"question":"Q"}\n7\n', "line 2: a row must be an object"),
        ('[\n{"question":"Q"},\n{"questoin":"R"}\n]', "line 3, item 2: there is no"),
        ('{"questoin":"R"}', '--map question="questoin"'),
        ('{"question":"Q","split":"test"}', '"split" must be development or held_out, not "test"'),
        ("{'question': 'Q'}", "line 1: this is not valid JSON"),
        ('{"question":7}', '"question" must be text, not 7'),
        ('{"question":"Q","contexts":5}', '"contexts" must be a list'),
        ('{"question":"Q","relevant":true}', '"relevant" must hold ids'),
        ('{"question":"Q","critical":"maybe"}', '"critical" must be true or false'),
        ('{"question":"Q","relevant":{"a":"high"}}', '"relevant" must be a plain number'),
        ('{"question":"Q","latency_ms":-1}', '"latency_ms" cannot be negative'),
        ('{"question":"Q","contexts":["a",null]}', '"contexts" item 2: must be text'),
        ('{"question":"Q","contexts":["a"],"context_ids":[1,2]}', "differ in number: 1 and 2"),
        ('{"question":"Q","Question":"R"}', '"Question" and "question" are both the question'),
        ("question,answer\nQ,a,b\n", "line 2: the row has 3 cells but the header has 2"),
        ('question,answer\nQ,"open\nR,b\n', "line 2: a quoted cell is not closed"),
        ("question,answer,answer\nQ,a,b\n", 'line 1: two columns are named "answer"'),
        ("- question: Q\n  question: R\n", 'line 2: "question" is given twice'),
        ("- question: Q\n- question: a: b\n", "line 2: this is not valid YAML"),
        ("q1 0 d7 2\n", "this is a TREC file"),
        (
            b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
            "it is not UTF-8, UTF-16 or Windows-1252 text, nor a workbook",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(save, content, message):
    assert message in refusal(save(content))


def test_a_missing_file_is_named(save):
    assert refusal("nowhere.csv") == "nowhere.csv: there is no such file."


def test_scoring_needs_some_response():
    with pytest.raises(InputError, match="no row has a response field"):
        list(read_rows([{"question": "Q", "answer": None}], answers=True))


def test_a_json_file_names_its_case_set(save):
    cases = [{"question": "Q"}]
    assert read(save({"name": "tea", "cases": cases})).notes.name == "tea"
    assert read(save('{"cases": [\n{"question": "Q"}\n], "name": "tea"}')).notes.name == "tea"


def test_map_names_a_column_or_a_nested_value():
    row = {"Frage": "Q", "answer": "right", "out": {"choices": [{"text": "said"}]}}
    columns = {"question": "frage", "reference": "answer", "answer": "out.choices.0.text"}
    found = read([row], columns=columns)
    assert (found.cases[0].references, found.responses[0].answer) == (["right"], "said")
    assert found.notes.summary() == (
        'Read rows: question from "Frage", references from "answer", '
        'answer from "out.choices.0.text".'
    )


@pytest.mark.parametrize(
    "path", ["steps[*].hits[*].text", "steps.*.hits.*.text", "steps[*].hits", "$.steps[].hits[]"]
)
def test_map_joins_the_lists_that_it_finds_in_a_list(path):
    steps = [{"hits": [{"text": "a"}, {"text": "b"}]}, {"tool": "sql"}, {"hits": [{"text": "c"}]}]
    found = read([{"question": "Q", "steps": steps}], columns={"contexts": path})
    assert found.responses[0].contexts == [Context("a"), Context("b"), Context("c")]
    assert found.cases[0].metadata == {}


def test_a_path_keeps_a_document_with_its_score():
    row = {"question": "Q", "hits": [["a", 0.5], ["b", 0.25]]}
    (response,) = read([row], columns={"contexts": "hits[*]"}).responses
    assert response.contexts == [Context("a", score=0.5), Context("b", score=0.25)]


def test_brackets_after_a_space_are_part_of_a_name():
    row = {"question": "Q", "Answer [2]": "A", "took": {"total [ms]": 7}}
    found = read([row], columns={"answer": "answer [2]", "latency_ms": "took.total [ms]"})
    assert (found.responses[0].answer, found.records[0].latency_ms) == ("A", 7)


def test_map_can_keep_a_field_name_as_metadata():
    found = read([{"question": "Q", "split": "test"}], columns={"metadata.split": "split"})
    assert found.cases[0].metadata == {"split": "test"}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"anwser": "a"}, 'Did you mean "answer"?'),
        ({"a": "answer"}, "The field comes first: --map answer=a"),
        ({"answer": "b"}, '--map answer=b names no column. The columns are "question", "a"'),
    ],
)
def test_a_wrong_map_is_refused(columns, message):
    assert message in refusal([{"question": "Q", "a": "A"}], columns=columns)


@pytest.mark.parametrize(
    "column", ["refrence", "anwser", "contxts", "expected_keyword", "relevent"]
)
def test_a_misspelt_column_gets_a_warning(column):
    assert f'"{column}" looks like a misspelling' in read([{"question": "Q", column: "x"}]).warnings


@pytest.mark.parametrize("column", ["Bot Answer", "rag_answer", "LLM Response", "actualAnswer"])
def test_a_teams_usual_name_for_the_answer_is_read(column):
    assert read([{"question": "Q", column: "A"}]).responses[0].answer == "A"


@pytest.mark.parametrize(
    ("column", "field"),
    [("GPT-4 answer", "answer"), ("Ideal Answer", "references"), ("gold_docs", "relevant")],
)
def test_a_column_that_may_hold_a_missing_field_gets_a_warning(column, field):
    assert f'--map {field}="{column}"' in read([{"question": "Q", column: "x"}]).warnings
    assert read([{"question": "Q", column: "x", field: "y"}]).warnings == ""


def test_a_file_without_answers_names_the_likeliest_column():
    with pytest.raises(InputError, match='--map answer="anwser"'):
        list(read_rows([{"question": "Q", "anwser": "A"}], answers=True))


def test_ordinary_metadata_gets_no_warning():
    names = "hop_depth human system source language difficulty expected_outcome notes title tags"
    names += " has_answer answer_type"
    names += " faithfulness context_recall answer_relevancy user_id model score created_at"
    assert read([{"question": "Q", **dict.fromkeys(names.split(), 1)}]).warnings == ""


def test_two_columns_for_one_field_are_reported():
    found = read([{"question": "Q", "response": "second", "answer": "first"}])
    assert found.responses[0].answer == "first"
    assert '--map answer="response"' in found.warnings


def test_numbered_columns_fill_a_list_in_order(save):
    found = read(save("question,context 10,context 2,context 1\nQ,c,b,a\nR,,,a\n"))
    assert [texts(response) for response in found.responses] == [["a", "b", "c"], ["a"]]


def test_a_response_may_be_nested_in_its_row():
    found = read([{"question": "Q", "response": {"answer": "A", "contexts": ["C"]}}])
    assert found.responses == [Response("A", [Context("C")])]


def test_canned_responses_need_an_id_or_a_question(save):
    path = save('{"id": 7, "answer": "A"}\n{"question": "Q", "error": "down"}\n{"answer": "B"}')
    rows = read_responses(path)
    assert next(rows) == ("7", None, Response("A"))
    assert next(rows) == (None, "Q", Response(error="down"))
    with pytest.raises(InputError, match="line 3: a canned response needs"):
        next(rows)


def test_answers_in_a_second_file_are_matched_by_id_or_else_by_question(save):
    cases = [{"id": name, "question": name.upper()} for name in "abc"]
    answers = save("id,question,said\nz,Z,spare\ny,B,no\na,,yes\n")
    found = read(cases, columns={"answer": "said"}, responses=answers)
    assert [response.answer for response in found.responses] == ["yes", "no", None]
    assert found.responses[2].error == "no response has this id or question"
    assert "left out 1 row that no case matches, such as line 2" in found.warnings


def test_answers_matched_by_position_must_be_as_many_as_the_cases(save):
    message = refusal(["Q", "R"], responses=save([{"answer": "A"}]))
    assert "the responses end after 1 and the cases go on" in message


def test_the_steps_of_an_answer_in_a_second_file_are_no_cases(save):
    answers = save({"id": "a", "answer": "Yes", "trace": {"steps": [{"query": "tea"}]}}, "answers")
    found = read([{"id": "a", "question": "Hot?"}], responses=Path(answers))
    assert found.responses[0].answer == "Yes"
