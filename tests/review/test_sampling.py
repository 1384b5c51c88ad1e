import io
import json
from collections import Counter

from support.command import ragmeter
from support.fake_judge import judge
from support.fake_server import FakeServer

from ragmeter import evaluate, load


def test_the_file_has_the_rubric_and_empty_judgments_but_no_score(saved):
    row = {"id": "a", "question": "Port?", "references": ["80"], "answer": "81", "human": False}
    run = saved([row | {"contexts": [{"id": "doc", "text": "It is 80."}]}])
    assert ragmeter("review", run).code == 0
    written = json.loads((run / "human-review.json").read_bytes())
    assert (written["format"], list(written["rubric"])) == (1, ["correct", "grounded"])
    assert written["reviews"] == [
        {
            "id": "a",
            "trial": 1,
            "question": "Port?",
            "references": ["80"],
            "contexts": ["[1] (doc) It is 80."],
            "answer": "81",
            "judgments": {"correct": None, "grounded": None},
            "note": "",
        }
    ]


def test_reviewing_never_changes_the_run(saved):
    run = saved(5)
    before = {path: path.read_bytes() for path in run.iterdir() if path.is_file()}
    ragmeter("review", run)
    assert {path: path.read_bytes() for path in before} == before
    assert ragmeter("replay", run).code == 0


def test_the_sample_follows_the_seed_and_not_the_order_of_the_cases(saved, entries):
    rows = [{"id": f"q{n}", "question": f"Q{n}", "answer": "a"} for n in range(60)]

    def drawn(rows, seed):
        run = saved(rows)
        ragmeter("review", run, "--sample", 8, "--seed", seed)
        return [entry["id"] for entry in entries(run)]

    assert drawn(rows, 1) == drawn(rows[::-1], 1) != drawn(rows, 2)


def test_a_sample_grows_to_what_a_larger_one_would_have_been_and_never_shrinks(saved, entries):
    grown, whole = (saved(40, group=lambda n: f"g{n % 9}") for _ in range(2))
    ragmeter("review", grown, "--sample", 5, "--seed", 3)
    ragmeter("review", grown, "--sample", 9)
    ragmeter("review", whole, "--sample", 9, "--seed", 3)
    assert entries(grown) == entries(whole)
    assert "it never shrinks" in ragmeter("review", grown, "--sample", 2).err
    assert ragmeter("review", grown, "--json").json["total"] == 9


def test_every_group_gives_one_response_before_any_gives_two(saved, entries):
    run = saved(60, group=lambda n: "large" if n >= 5 else f"g{n}")
    ragmeter("review", run, "--sample", 7)
    large = [int(entry["id"][1:]) >= 5 for entry in entries(run)]
    assert (sum(large[:6]), large[6]) == (1, True)


def test_trials_of_one_case_are_drawn_last(tmp_path, entries):
    cases = [{"id": f"q{n}", "question": f"Q{n}", "references": ["a"]} for n in range(12)]
    run = evaluate(
        cases, lambda _: "a", metrics=["exact_match"], config={"trials": 3}, out=tmp_path / "run"
    ).path
    ragmeter("review", run, "--sample", 12)
    assert set(Counter(entry["id"] for entry in entries(run)).values()) == {1}
    assert {entry["trial"] for entry in entries(run)} == {1, 2, 3}


def test_failed_calls_are_not_drawn(saved, entries):
    run = saved(6, error=lambda n: "timeout" if n > 1 else None)
    assert "the run has no more" in ragmeter("review", run, "--sample", 5).err
    assert {entry["id"] for entry in entries(run)} == {"q0", "q1"}
    nothing = ragmeter("review", saved(2, error=lambda _: "timeout"))
    assert (nothing.code, "no response can be judged" in nothing.err) == (2, True)


def test_a_retriever_alone_is_asked_about_its_contexts(saved, entries):
    row = {"question": "Q", "relevant": ["a"], "contexts": [{"id": "a", "text": "Text."}]}
    run = saved([row], ["hit@1", "precision@1"])
    ragmeter("review", run)
    assert list(entries(run)[0]["judgments"]) == ["sufficient", "focused"]


def test_criteria_can_be_chosen_and_added_later(saved, entries):
    run = saved(2, contexts=lambda _: ["Text."])
    ragmeter("review", run, "--criteria", "grounded")
    ragmeter("review", run)
    assert set(entries(run)[0]["judgments"]) == {"grounded"}
    ragmeter("review", run, "--criteria", "relevant")
    assert set(entries(run)[0]["judgments"]) == {"grounded", "relevant"}
    assert '"nice" is not a criterion' in ragmeter("review", run, "--criteria", "nice").err


def test_the_judges_sample_is_drawn_first_and_its_rubrics_are_asked(saved, entries):
    with FakeServer(judge()) as server:
        section = {"provider": "openai", "model": "m", "base_url": server.url, "sample": 4}
        section["rubrics"] = {"polite": {"criteria": "Is it polite?"}}
        run = saved(30, ["judge_polite"], {"judge": section})
    rubric = ragmeter("review", run, "--sample", 4, "--json").json["rubric"]
    assert rubric["judge_polite"] == "Is it polite?"
    judged = {row.id for row in load(run).rows.results() if not row.skipped}
    assert {entry["id"] for entry in entries(run)} == judged


def test_the_terminal_saves_each_answer_and_goes_on_where_it_stopped(saved, entries, monkeypatch):
    run = saved(4)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\nmaybe\ny\nb\nN too short\ns\nq\n"))
    done = ragmeter("review", run, "--interactive", "--json")
    assert (done.json["reviewed"], done.json["pending"]) == (2, 2)
    assert "exact_match" not in done.err
    monkeypatch.setattr("sys.stdin", io.StringIO("u\n"))
    assert "3 of 4" in ragmeter("review", run, "-i").err
    assert [(entry["judgments"]["correct"], entry["note"]) for entry in entries(run)] == [
        (True, ""),
        (False, "correct: too short"),
        ("unsure", ""),
        (None, ""),
    ]


def test_the_terminal_holds_an_answer_until_a_broken_file_is_mended(saved, entries, monkeypatch):
    run = saved(1)
    path = run / "human-review.json"

    def typing():
        content = path.read_bytes()
        path.write_text("{")
        yield "n a long note"
        path.write_bytes(content)
        yield ""

    lines = typing()
    monkeypatch.setattr("builtins.input", lambda _: next(lines))
    assert "not saved yet" in ragmeter("review", run, "-i").err
    assert entries(run)[0]["note"] == "correct: a long note"


def test_control_characters_in_an_answer_do_not_reach_the_terminal(saved, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    shown = ragmeter("review", saved(1, answer=lambda _: "\x1b[2Jgone"), "-i").err
    assert "\\x1b[2Jgone" in shown
    assert "\x1b" not in shown
