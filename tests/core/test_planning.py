import pytest
from support.command import ragmeter
from support.fake_server import FakeServer, refused_url

NOWHERE = {"url": refused_url()}
SPLIT_CASES = [
    {"id": "a", "question": "a", "category": "x"},
    {"id": "b", "question": "b", "category": "y"},
    {"id": "c", "question": "c", "category": "y", "split": "held_out"},
]


def plan_hash():
    return ragmeter("plan", "--json").json["plan_sha256"]


def test_a_plan_works_offline_and_estimates_the_cost(project):
    prices = {"input": 1, "output": 10}
    project(NOWHERE | {"retries": 1, "prices": prices}, [{"question": "x" * 400}], trials=2)
    plan = ragmeter("plan", "--json").json
    assert (plan["cases"], plan["calls"], plan["call_cap"]) == (1, 2, 4)
    assert plan["estimate"].pop("assumes").startswith("1,000 input tokens")
    assert plan["estimate"] == {
        "calls": 2,
        "input_tokens": 2200,
        "output_tokens": 400,
        "cost": 0.0062,
    }
    assert plan["plan_sha256"] in ragmeter("plan").out


@pytest.mark.parametrize(
    "name", ["cases.jsonl", "ragmeter.toml", "system.py", "helper.py", "own.py"]
)
def test_the_plans_hash_covers_the_cases_the_config_and_the_source(project, name):
    folder = project(
        {"kind": "python", "callable": "system:ask"}, custom_metrics=["own:size"], seed=1
    )
    (folder / "system.py").write_text(
        "import helper\nraise SystemExit('plan must not import me')\n"
    )
    (folder / "helper.py").write_text("K = 1\n")
    (folder / "own.py").write_text("def size(case, response):\n    return 1\n")
    before = plan_hash()
    assert plan_hash() == before
    text = (folder / name).read_text()
    (folder / name).write_text(text.replace("1", "7") + "\n")
    assert plan_hash() != before


def test_the_plans_hash_covers_the_corpus(project):
    folder = project({"kind": "pipeline", "corpus": "docs"})
    (folder / "docs").mkdir()
    (folder / "docs/a.md").write_text("One.")
    before = plan_hash()
    (folder / "docs/a.md").write_text("Two.")
    done = ragmeter("run", "--expect-plan", before)
    assert (done.code, plan_hash() in done.err, (folder / "runs").exists()) == (2, True, False)
    assert ragmeter("run", "--expect-plan", plan_hash()).code == 0


def test_the_hash_of_the_cases_ignores_their_files_format(project):
    folder = project(NOWHERE, [{"id": "a", "question": "Why?", "x": "1a", "y": "2b"}])
    before = ragmeter("plan", "--json").json["cases_sha256"]
    (folder / "cases.jsonl").write_text("y,x,question,id\r\n2b,1a,Why?,a\r\n")
    assert ragmeter("plan", "--json").json["cases_sha256"] == before


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ([], "ab"),
        (["--include-held-out"], "abc"),
        (["--include-held-out", "--split", "held_out"], "c"),
        (["--category", "y"], "b"),
        (["--limit", "1"], "a"),
        (["--case", "b"], "b"),
    ],
)
def test_flags_choose_the_cases(project, flags, ids):
    project({"kind": "python", "callable": "string:capwords"}, SPLIT_CASES)
    results = ragmeter("run", "--json", *flags).json["results"]
    assert "".join(result["id"] for result in results) == ids


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--split", "held_out"], "--include-held-out"),
        (["--case", "c"], "--include-held-out"),
        (["--case", "z"], 'no case has the id "z"'),
        (["--category", "z"], "It has: x, y"),
    ],
)
def test_a_choice_that_matches_nothing_is_refused(project, flags, cause):
    project(NOWHERE, SPLIT_CASES)
    done = ragmeter("plan", *flags)
    assert (done.code, cause in done.err) == (2, True)


@pytest.mark.parametrize(
    ("last_line", "cause"),
    [
        ('{"id": "a", "question": "again"}', "line 2"),
        ('{"question": "b", "group": "g", "split": "held_out"}', "line 2"),
        ('{"question": ', "line 2"),
        ('{"references": ["no question"]}', "line 2"),
    ],
)
def test_bad_cases_are_refused_before_any_call(project, last_line, cause):
    with FakeServer(lambda request: {"answer": "a"}) as server:
        folder = project({"url": server.url})
        (folder / "cases.jsonl").write_text(
            f'{{"id": "a", "question": "a", "group": "g"}}\n{last_line}\n'
        )
        done = ragmeter("run", "--out", "run")
    assert (done.code, server.requests, (folder / "run").exists()) == (2, [], False)
    assert done.err.startswith(f"ragmeter: cases.jsonl, {cause}")


TARGET = '[target]\nkind = "http"\nurl = "http://127.0.0.1:1"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            TARGET + "concurency = 2",
            'line 5, target.concurency: unknown key "concurency". Did you mean "concurrency"?',
        ),
        (TARGET + "concurrency = 0", "line 5, target.concurrency: expected a whole number >= 1."),
        (TARGET + 'timeout_s = "long"', "line 5, target.timeout_s: expected a number, got text."),
        (TARGET + "timeout_s = nan", "line 5, target.timeout_s: expected a number"),
        ('[target]\nkind = "ftp"', "line 3, target.kind: 'ftp' is not one of http, openai, python"),
        ('[target]\nkind = "http"', 'line 2, target: the key "url" is missing.'),
        ('[target]\nkind = "http"\nurl = "localhost"', "url must be an address"),
        (
            TARGET + 'headers = { A = "${NOT_SET_HERE}" }',
            "target.headers.A: the environment variable NOT_SET_HERE is not set.",
        ),
        ("reproducible = true\n" + TARGET, "reproducible = true needs a seed"),
        ('metrics = ["hit@0"]\n' + TARGET, 'metrics: unknown metric "hit@0"'),
        ("gate.min.faithfulnes = 0.8\n" + TARGET, 'Did you mean "faithfulness"?'),
        ("checks = { mrr = 7 }\n" + TARGET, "checks.mrr: expected a threshold from 0 to 1."),
        ("name = “first”", "The line holds U+201C"),
        ('cache_dir = "C:\\Users"', "Write a Windows path with /"),
        ("seed = = 1", "line 2, column 8: not valid TOML"),
        ("x = " + "[" * 5000 + "]" * 5000, "nested deeper than 32 levels"),
        ("", "has no [target]"),
    ],
)
def test_a_bad_config_gets_one_message_with_its_place(project, text, message):
    (project(NOWHERE) / "ragmeter.toml").write_text(f'cases = "cases.jsonl"\n{text}\n')
    done = ragmeter("plan")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert done.err.startswith("ragmeter: ragmeter.toml")
    assert message in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_means_the_same(project, encoding):
    path = project(NOWHERE) / "ragmeter.toml"
    before = plan_hash()
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert plan_hash() == before


def test_init_writes_a_project_that_runs_and_never_overwrites(tmp_path):
    assert ragmeter("init", tmp_path).code == 0
    done = ragmeter("run", "--json", cwd=tmp_path)
    assert (done.code, done.json["outcomes"]["passed"]) == (0, 11)
    (tmp_path / "cases.jsonl").write_text("mine")
    assert (ragmeter("init", tmp_path).code, (tmp_path / "cases.jsonl").read_text()) == (2, "mine")
