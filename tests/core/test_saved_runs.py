import csv
import hashlib
import io
import json

import pytest
from support.command import ragmeter, ragmeter_process, write_jsonl
from support.fake_server import FakeServer

from ragmeter import evaluate
from ragmeter.store import rows

FILES = [
    "cases.jsonl",
    "ledger.jsonl",
    "responses.jsonl",
    "run.json",
    "scores.jsonl",
    "summary.json",
]
NASTY = '=HYPERLINK("x") \x1b[31m | <b>@all</b> [a](b)\n# é'


@pytest.fixture
def saved(project):
    with FakeServer(lambda request: {"answer": "q1 indeed", "timings": {"search": 4}}) as server:
        folder = project({"url": server.url}, name="first", cases_name="set")
        report = ragmeter("run", "--out", "run", "--json").json
    return folder / "run", report


@pytest.fixture
def nasty(tmp_path):
    row = {"id": NASTY, "question": NASTY, "references": ["x"], "answer": NASTY, "category": NASTY}
    other = {
        "id": "b",
        "question": "-1",
        "references": ["x"],
        "answer": "x",
        "category": "c",
        "n": -2,
    }
    return evaluate([row, other], metrics=["exact_match"], out=tmp_path / "run").path


def test_a_run_is_plain_files_under_a_manifest(saved):
    folder, report = saved
    manifest = json.loads((folder / "manifest.json").read_text())
    assert sorted(path.name for path in folder.iterdir()) == sorted([*FILES, "manifest.json"])
    assert manifest == {
        "format": 1,
        "files": {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in FILES},
    }
    assert (report["name"], report["run"]["cases_name"]) == ("first", "set")
    assert report["run"]["config"]["target"]["retries"] == 0


def test_a_replay_needs_no_target_and_reports_the_recorded_latency(saved):
    folder, report = saved
    before = {path: path.read_bytes() for path in folder.iterdir()}
    same = ragmeter("replay", folder, "--json").json
    for key in ("metrics", "results", "latency_ms", "timings_ms"):
        assert same[key] == report[key]
    other = ragmeter("replay", folder, "--metrics", "answer_match", "--out", "new", "--json").json
    assert other["metrics"]["answer_match"]["mean"] == pytest.approx(1 / 3)
    assert ragmeter("report", "new", "--json").json == other
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("name", FILES)
def test_an_edited_run_is_refused_with_the_files_name(saved, name):
    folder, _ = saved
    (folder / name).write_bytes((folder / name).read_bytes() + b" ")
    for command in ("report", "replay"):
        done = ragmeter(command, folder)
        assert (done.code, f"{name}: was edited" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m["files"].pop("scores.jsonl"), "does not list scores.jsonl"),
        (lambda m: m["files"].update({"../cases.jsonl": "0"}), "outside the run"),
        (lambda m: m.update(format=2), "has format 2, and this ragmeter reads up to 1"),
    ],
)
def test_a_manifest_is_checked_too(saved, change, cause):
    path = saved[0] / "manifest.json"
    manifest = json.loads(path.read_text())
    change(manifest)
    path.write_text(json.dumps(manifest))
    assert cause in ragmeter("report", saved[0]).err


def test_a_replay_never_runs_the_code_in_a_run(tmp_path):
    home, elsewhere, mark = tmp_path / "home", tmp_path / "elsewhere", tmp_path / "ran"
    home.mkdir()
    write_jsonl(home / "rows.jsonl", [{"question": "q", "references": ["a"], "answer": "a"}])
    (home / "own.py").write_text(
        f"open({str(mark)!r}, 'w').close()\ndef mine(case, response): return 1\n"
    )
    (home / "ragmeter.toml").write_text(
        'custom_metrics = ["own:mine"]\nmetrics = ["mine", "exact_match"]'
    )
    ragmeter_process("score", "rows.jsonl", "--out", elsewhere, cwd=home)
    assert "mine" in ragmeter_process("replay", elsewhere, "--json", cwd=home).json["metrics"]
    mark.unlink()
    report = ragmeter_process("replay", elsewhere, "--json", cwd=tmp_path).json
    assert (list(report["metrics"]), list(report["not_run"])) == (["exact_match"], ["mine"])
    assert not mark.exists()


def test_a_report_cannot_be_written_over_its_run(saved):
    assert ragmeter("report", saved[0], "--output", saved[0] / "scores.jsonl").code == 2
    assert ragmeter("report", saved[0]).code == 0


def test_the_default_report_fits_one_screen(tmp_path):
    cases = [
        {"question": f"q{n}", "references": ["x"], "category": f"k{n % 50}"} for n in range(500)
    ]
    evaluate(cases, str, metrics=["exact_match", "token_f1"], out=tmp_path / "run")
    lines = ragmeter("report", tmp_path / "run").out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100
    assert "By category" in ragmeter("report", tmp_path / "run", "--full").out


def test_one_case_is_printed_in_full(saved):
    text = ragmeter("report", saved[0], "--case", "c2").out
    for part in ("question: q2", "answer: q1 indeed", "failed (wrong_answer)", 'lacks "q2"'):
        assert part in text
    assert ragmeter("report", saved[0], "--case", "none").code == 2


def test_a_saved_run_can_be_sliced_again_and_given_the_other_interval(saved):
    report = ragmeter("report", saved[0], "--by", "id", "--interval", "bootstrap", "--json").json
    assert list(report["slices"]["id"]) == ["c0", "c1", "c2"]
    assert (report["metrics"]["exact_match"]["high"], saved[1]["interval"]) == (0, "gaffke")
    assert "No case has the field tenant" in ragmeter("report", saved[0], "--by", "tenant").err


@pytest.mark.parametrize("flags", [["--full"], ["--case", NASTY], ["--format", "markdown"]])
def test_control_characters_never_reach_the_terminal(nasty, flags):
    text = ragmeter("report", nasty, *flags).out
    assert ("\x1b" in text, "x1b" in text) == (False, True)


def test_markdown_keeps_users_text_as_text(nasty):
    text = ragmeter("report", nasty, "--format", "markdown").out
    assert "\\| &lt;b&gt;@\u2060all&lt;/b&gt; \\[a\\](b) # é |" in text
    assert "<b>" not in text


def test_the_outputs_ending_chooses_the_format_unless_one_is_named(nasty, tmp_path):
    page = tmp_path / "report.html"
    ragmeter("report", nasty, "--output", page)
    assert page.read_bytes().lower().startswith(b"<!doctype html>")
    ragmeter("report", nasty, "--output", page, "--format", "json")
    assert page.read_bytes().startswith(b"{")


def test_csv_opens_in_excel_and_no_cell_is_a_formula(nasty, tmp_path):
    ragmeter("report", nasty, "--format", "csv", "--output", tmp_path / "out.csv")
    content = (tmp_path / "out.csv").read_bytes()
    first, second = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert content.startswith(b"\xef\xbb\xbfid,trial,outcome")
    assert (first["answer"][:11], first["answer"][-4:]) == ("'=HYPERLINK", "\n# é")
    assert (second["question"], second["n"], second["exact_match"]) == ("'-1", "-2", "1.0")


def test_rows_beyond_the_memory_limit_move_to_disk_unchanged(monkeypatch):
    monkeypatch.setattr(rows, "MEMORY_BYTES", 1000)
    many = [
        {"id": str(n), "question": "q", "references": ["0"], "answer": str(n % 2)}
        for n in range(3000)
    ]
    report = evaluate(many, metrics=["exact_match"]).to_dict()
    assert [result["scores"]["exact_match"] for result in report["results"]] == [1, 0] * 1500
