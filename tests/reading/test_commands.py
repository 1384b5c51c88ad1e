"""convert, doctor and schema."""

import json
import tomllib
from pathlib import Path

import jsonschema
import pytest
from support.command import ragmeter
from support.fake_server import FakeServer, Reply, refused_url
from support.reading import read

PEERS = Path(__file__).parent / "peers"
ROW = {
    "id": "hot",
    "question": "Hot?",
    "references": ["Yes", "Very"],
    "relevant": {"d1": 2, "d2": 0},
    "answer": "Yes, 80 °C",
    "contexts": [{"id": "d1", "text": "Tea is hot."}],
    "latency_ms": 12.5,
    "hop_depth": 2,
}


@pytest.mark.parametrize("name", ["ragas.csv", "deepeval.json", "deepeval-conversation.csv"])
def test_a_converted_file_reads_back_the_same(save, name):
    done = ragmeter("convert", PEERS / name, "--output", "new/cases.jsonl")
    assert (done.code, done.out) == (0, "")
    assert read("new/cases.jsonl").pairs == read(PEERS / name).pairs


@pytest.mark.parametrize("answer", ["<think>Hm.</think>A", {"answer": None, "confidence": 0.5}])
def test_thinking_and_unknown_reply_keys_survive_converting(save, answer):
    path = save({"question": "Q", "answer": answer})
    ragmeter("convert", path, "--output", "new.jsonl")
    assert read("new.jsonl").pairs == read(path).pairs


def test_convert_writes_flat_rows_and_says_what_it_read(save):
    done = ragmeter("convert", save(ROW))
    assert done.json == ROW
    assert "metadata: hop_depth" in done.err
    assert "answer" not in ragmeter("convert", save(ROW), "--cases-only").json


def test_metadata_named_like_a_field_stays_nested(save):
    done = ragmeter("convert", save({"id": "a", "question": "Q", "metadata": {"answer": 1}}))
    assert done.json == {"id": "a", "question": "Q", "metadata": {"answer": 1}}


def test_convert_leaves_no_half_file_and_never_replaces_its_source(save):
    path = save('{"question": "Q"}\n{"question": ')
    assert ragmeter("convert", path, "-o", "out").code == 2
    assert not Path("out").exists()
    assert "Write to another file" in ragmeter("convert", path, "-o", path).err


def test_trec_files_are_converted(save):
    done = ragmeter(
        "convert", "--qrels", save("q 0 a 1", "qrels"), "--trec-run", save("q Q0 a 1 2 t")
    )
    assert done.json == {
        "id": "q",
        "question": "q",
        "relevant": ["a"],
        "contexts": [{"id": "a", "score": 2}],
    }


def test_a_run_is_exported_for_ragas(save):
    path = save([ROW, {"question": "Cold?", "error": "down"}])
    ragmeter("score", path, "--metrics", "exact_match", "--out", "run")
    done = ragmeter("convert", "run", "--to", "ragas")
    assert done.json == {
        "id": "hot",
        "user_input": "Hot?",
        "response": "Yes, 80 °C",
        "retrieved_contexts": ["Tea is hot."],
        "retrieved_context_ids": ["d1"],
        "reference": "Yes",
        "reference_context_ids": ["d1"],
    }
    assert "1 case left out, because the call failed" in done.err
    assert "1 case written with only the first reference" in done.err


def doctor(save, url, *flags, more=""):
    save({"id": "hot", "question": "Hot?", "relevant": ["chunk-1"]}, "cases.jsonl")
    save(f'cases = "cases.jsonl"\n[target]\nkind = "http"\nurl = "{url}"\n{more}', "ragmeter.toml")
    return ragmeter("doctor", *flags)


def test_doctor_sends_one_question_and_shows_what_it_understood(save):
    reply = {"answer": "Yes\x1b[2J", "contexts": [{"id": "tea.md", "text": "Tea is hot."}]}
    with FakeServer(lambda _: reply) as server:
        done = doctor(save, server.url)
    assert [request.json for request in server.requests] == [{"question": "Hot?"}]
    assert done.code == 0
    assert "1 context" in done.out
    assert '"tea.md" (retrieved) and "chunk-1" (a label)' in " ".join(done.out.split())
    assert "\x1b" not in done.out
    assert "[target.fields]" not in done.out


@pytest.mark.parametrize(
    "reply",
    [
        {
            "data": {
                "query": "Is the tea in this pot hot?",
                "result": {"txt": "Yes it is."},
                "hits": [{"_key": 1, "meta": {"id": "d1"}, "blob": "Tea is hot at first."}],
            },
            "stats": {"prompt_tokens": 9},
        },
        {
            "choices": [{"message": {"role": "assistant", "content": "Yes it is."}}],
            "sources": [{"id": "d1", "snippet": "Tea is hot at first."}],
            "usage": {"prompt_tokens": 9},
        },
        {
            "answer": "Yes it is.",
            "matches": [{"id": "d1", "metadata": {"text": "Tea is hot at first."}}],
            "usage": {"input_tokens": 9},
        },
    ],
)
def test_the_paths_that_doctor_suggests_make_the_reply_understood(save, reply):
    with FakeServer(lambda _: reply) as server:
        printed = doctor(save, server.url).out
        fields = printed[printed.index("[target.fields]") :].partition("\n\n")[0]
        done = doctor(save, server.url, "--json", more=fields)
    assert (done.code, done.json["fields"]) == (0, {})
    assert done.json["response"] == {
        "answer": "Yes it is.",
        "contexts": [{"id": "d1", "text": "Tea is hot at first."}],
        "usage": {"input_tokens": 9},
    }


def test_doctor_gives_the_cause_of_a_failed_call_and_hides_secrets(save, monkeypatch):
    assert doctor(save, refused_url()).code == 3
    monkeypatch.setenv("KEY", "secret-key-1")
    with FakeServer(lambda _: Reply({"detail": "bad key secret-key-1"}, 401)) as server:
        done = doctor(save, server.url, "Why?", more='headers = { Authorization = "${KEY}" }')
    assert (done.code, server.requests[0].json) == (3, {"question": "Why?"})
    assert "401" in done.err
    assert "[target.fields]" not in done.out
    assert "secret-key-1" not in done.out + done.err


def test_doctor_tells_a_python_target_what_to_return(save):
    save("def ask(question):\n    return {'said': 'Yes it is.'}\n", "doctored.py")
    save('[target]\nkind = "python"\ncallable = "doctored:ask"\n', "ragmeter.toml")
    done = ragmeter("doctor")
    assert done.code == 3
    assert 'Return what is now at "said" as "answer".' in done.out


CONFIG = """
cases = "cases.jsonl"
metrics = ["hit@5", "my_own"]
[read]
delimiter = ";"
[target]
kind = "http"
url = "http://127.0.0.1:8000/ask"
timeout_s = 60
[judge]
model = "a-model"
unsure = [0.3, 0.7]
"""


@pytest.fixture(scope="module")
def validator():
    schema = ragmeter("schema").json
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_schema_accepts_a_config_and_offers_metric_names(validator):
    assert validator.is_valid(tomllib.loads(CONFIG))
    assert '"faithfulness"' in json.dumps(validator.schema["properties"]["metrics"])


@pytest.mark.parametrize(
    "change", [("timeout_s", "timeout"), ("= 60", "= -1"), ('"http"', '"ftp"'), ("0.7]", "7]")]
)
def test_the_schema_refuses_what_the_config_refuses(validator, change):
    assert not validator.is_valid(tomllib.loads(CONFIG.replace(*change)))


@pytest.mark.parametrize("command", [["convert"], ["score", "--metrics", "exact_match", "--json"]])
def test_json_on_a_terminal_holds_no_raw_control_character(save, command):
    name = "a\x1b[2J\x9b2J\u202eé"
    done = ragmeter(*command, save({"id": name, "question": "Q", "answer": "A", "category": name}))
    assert not set(done.out + done.err) & set("\x1b\x9b\u202e")
    assert done.json.get("results", [done.json])[0]["id"] == name
