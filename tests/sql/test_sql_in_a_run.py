import pytest
from support.command import ragmeter, write_jsonl
from support.fake_server import FakeServer


@pytest.fixture
def project(tmp_path, orders):
    def write(cases, rest="", tables=True):
        write_jsonl(tmp_path / "cases.jsonl", cases)
        sql = f"[sql]\ntables = {{ orders = '{orders}' }}" if tables else ""
        (tmp_path / "ragmeter.toml").write_text(f'cases = "cases.jsonl"\n{rest}\n{sql}')
        return tmp_path

    return write


def test_sql_match_is_a_check_apart_from_the_prose_answer(project):
    unpaid = "SELECT count(*) FROM orders WHERE NOT paid AND customer = 'Bo'"
    folder = project(
        [
            {"question": "a", "expected_value": 0, "sql": unpaid, "answer": "Nine hundred."},
            {"question": "b", "expected_value": False, "sql": "SELECT true", "answer": "No."},
            {"question": "c", "reference_sql": "SELECT 1", "sql": "DROP TABLE orders"},
            {"question": "e", "expected_value": 1, "answer": "I don't know."},
            {"question": "d", "answer": "Not about tables."},
        ]
    )
    report = ragmeter(
        "score", "cases.jsonl", "--metrics", "refusal_rate", "--json", cwd=folder
    ).json
    outcomes = [result["outcome"] for result in report["results"]]
    assert outcomes == ["passed", "failed", "failed", "failed", "unchecked"]
    assert "only a single SELECT may run" in report["results"][2]["reason"]


def test_a_broken_reference_is_found_before_the_first_call(project):
    with FakeServer(lambda request: {"sql": "SELECT 1"}) as server:
        cases = [{"id": "spend", "question": "q", "reference_sql": "SELECT price FROM orders"}]
        target = f'[target]\nkind = "http"\nurl = "{server.url}"'
        folder = project(cases, f'metrics = ["pass_rate"]\n{target}')
        done = ragmeter("run", cwd=folder)
    assert (done.code, server.requests) == (2, [])
    assert 'cases.jsonl, case "spend": reference_sql does not run' in done.err


def test_asking_for_sql_match_without_tables_says_what_to_add(project):
    folder = project([{"question": "q", "expected_value": 1, "sql": "SELECT 1"}], tables=False)
    done = ragmeter("score", "cases.jsonl", "--metrics", "sql_match", cwd=folder)
    assert (done.code, "Add [sql]" in done.err) == (2, True)
