import json
import re
import threading
from pathlib import Path

import pytest
from support.command import ragmeter, start_ragmeter
from support.fake_server import FakeServer, Reply, refused_url
from support.ollama import CHAT_MODEL, ollama_url

LOCKS = "The valley of the Moselle has 28 locks. Vineyards cover 60% of the slopes near Trier."
GOOD = {
    "question": "How many locks do boats pass on the Moselle?",
    "answer": "28",
    "evidence": ["the moselle  has 28 LOCKS"],
}


def configure(url, extra=""):
    Path("ragmeter.toml").write_text(
        f'{extra}\n[generator]\nprovider = "openai"\nmodel = "m"\nbase_url = "{url}/v1"\n'
        "concurrency = 2\nprices = { input = 1000, output = 2000 }\n"
    )


def model(write):
    """Serve chat completions from a function of the JSON message."""

    def handle(request):
        reply = write(json.loads(request.json["messages"][-1]["content"]))
        if callable(reply):
            return reply
        message = {"content": reply if isinstance(reply, str) else json.dumps(reply)}
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}

    return FakeServer(handle)


def about_the_focus(message):
    words = re.findall(r"\S+", message["focus"].strip("|. "))
    question = f"What ends the line '{' '.join(words[:-1])}'?"
    return {"question": question, "answer": words[-1], "evidence": [" ".join(words[-3:])]}


@pytest.fixture
def locks(corpus):
    Path("locks.txt").write_text(LOCKS)
    return "locks.txt"


def test_a_model_writes_the_case_and_evidence_gets_the_corpus_spelling(generate, locks):
    with model(lambda message: GOOD) as server:
        configure(server.url)
        report, [row] = generate("--count", 1, source=locks)
    assert (row["question"], row["references"]) == (GOOD["question"], ["28"])
    assert (row["evidence"], row["generator"]) == (["the Moselle has 28 locks"], "openai/m")
    assert report["spend"] == {
        "calls": 1,
        "cached": 0,
        "input_tokens": 100,
        "output_tokens": 10,
        "cost": pytest.approx(0.12),
    }
    assert not any("smoke" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"answer": "29"}, "the reference is not supported by the chunk"),
        ({"answer": "8"}, "the reference is not supported by the chunk"),
        ({"answer": "60%"}, "the reference is not supported by the chunk"),
        ({"answer": "not 28 locks"}, "the reference is not supported by the chunk"),
        ({"answer": ""}, "the reference is not supported by the chunk"),
        (
            {"evidence": ["has twenty-eight locks"]},
            "the evidence is not in the chunk word for word",
        ),
        ({"evidence": [""]}, "the evidence is not in the chunk word for word"),
        ({"evidence": []}, "it does not give one piece of evidence for each chunk"),
        ({"question": "How many locks does it have?"}, "the question does not stand alone"),
        ({"question": "How many locks has this valley?"}, "the question does not stand alone"),
        ({"question": "How many locks are in the passage?"}, "the question does not stand alone"),
        ({"question": "Are there 28 locks on the Moselle?"}, "the question contains its answer"),
        ({"question": "How old is the tallest giraffe?"}, "the question is not about its chunk"),
        ({"answer": 28}, "the reply lacks a field, or has one of the wrong type"),
    ],
)
def test_a_bad_draft_is_dropped_with_its_reason(generate, locks, change, reason):
    with model(lambda message: GOOD | change) as server:
        configure(server.url)
        report, rows = generate("--count", 1, source=locks, code=3)
    assert (report["dropped"], rows) == ({reason: 2}, [])


def test_a_repeated_question_is_dropped(generate, locks):
    with model(lambda message: GOOD) as server:
        configure(server.url)
        report, rows = generate("--count", 2, source=locks)
    assert (report["dropped"], len(rows)) == ({"it nearly repeats another question": 1}, 1)


@pytest.mark.parametrize(
    ("question", "answered", "kept"),
    [
        ("Who designed the bridge at Trier?", False, 1),
        ("Who designed the bridge at Trier?", True, 0),
        ("Which countries does the Rhine flow through?", False, 0),
    ],
)
def test_an_unanswerable_case_must_have_no_answer_in_the_corpus(generate, question, answered, kept):
    def write(message):
        if "task" not in message:
            return {"answered": answered}
        return (
            {"question": question} if "not answer" in message["task"] else about_the_focus(message)
        )

    with model(write) as server:
        configure(server.url)
        report, rows = generate("--count", 5, "--kinds", "single_fact,unanswerable")
    assert (len(rows), report["kinds"]["unanswerable"]) == (5, kept)
    assert ("the corpus may answer it" in report["dropped"]) == (not kept)


def test_a_model_that_only_chats_is_given_up_on(generate):
    with model(lambda message: "Happy to help!") as server:
        configure(server.url)
        report, _ = generate("--count", 1, "--kinds", "single_fact", code=3)
    assert len(server.requests) == 14
    assert "too many drafts were dropped" in report["notes"][0]


def test_a_killed_run_resumes_and_pays_for_no_saved_reply_again(generate):
    flags = ["--count", "12", "--kinds", "single_fact"]
    stuck, release = threading.Semaphore(0), threading.Event()
    answered = []

    def write(message):
        if len(answered) >= 5 and not release.is_set():
            stuck.release()
            release.wait(30)
        else:
            answered.append(message["focus"])
        return about_the_focus(message)

    with model(write) as server:
        configure(server.url)
        with start_ragmeter("generate", "docs", "--output", "out.jsonl", *flags) as process:
            both_waiting = stuck.acquire(timeout=60) and stuck.acquire(timeout=60)
            process.kill()
        release.set()
        assert both_waiting
        assert not Path("out.jsonl").exists()
        saved = len(answered)
        report, resumed = generate(*flags)
        assert (report["spend"]["cached"], len(answered)) == (saved, len(set(answered)))

        configure(server.url, 'cache_dir = "fresh"')
        assert generate(*flags)[1] == resumed


def test_the_call_cap_stops_it_and_a_second_run_goes_on(generate):
    with model(about_the_focus) as server:
        configure(server.url, "max_calls = 4")
        report, _ = generate("--count", 6, "--kinds", "single_fact", code=3)
        assert "reached its cap of 4 calls (max_calls)" in report["stderr"]
        assert len(server.requests) == 4
        report, rows = generate("--count", 6, "--kinds", "single_fact")
    assert (report["spend"]["cached"], len(rows)) == (4, 6)


def test_max_cost_stops_it_before_the_call_that_would_pass_it(generate):
    def priced(request):
        message = json.loads(request.json["messages"][-1]["content"])
        choice = {"message": {"content": json.dumps(about_the_focus(message))}}
        return {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}

    with FakeServer(priced) as server:
        Path("ragmeter.toml").write_text(
            f'max_cost = 0.005\n[generator]\nprovider = "openai"\nmodel = "m"\n'
            f'base_url = "{server.url}"\nprices = {{ input = 1, output = 10 }}'
        )
        report, _ = generate("--count", 6, "--kinds", "single_fact", code=3)
    assert ("(max_cost)" in report["stderr"], len(server.requests)) == (True, 2)


def test_a_provider_that_is_down_or_refuses_every_call_stops_it(generate):
    configure(refused_url())
    assert "run the same command again" in generate("--count", 5, code=3)[0]["stderr"]
    with model(lambda message: Reply({"error": {"message": "bad key"}}, 401)) as server:
        configure(server.url)
        assert "bad key" in generate("--count", 20, code=3)[0]["stderr"]
    assert len(server.requests) <= 6


def test_rules_can_be_chosen_although_a_provider_is_configured(generate):
    configure(refused_url())
    assert generate("--count", 5, "--rules")[0]["generator"] == "rules"


def test_twins_are_written_with_checked_paraphrases(generate):
    said = {
        "What does plan 2 cost?": "How much is plan 2?",
        "What does plan 3 cost?": "How much is plan 4?",
    }
    cases = [{"id": q[15], "question": q, "references": ["€5"], "group": "plans"} for q in said]
    Path("cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    with model(lambda message: {"question": said[message["question"]]}) as server:
        configure(server.url, '[robustness]\nkinds = ["keywords"]')
        report, rows = generate("--twins", source="cases.jsonl")
    assert [(row["id"], row["question"]) for row in rows] == [
        ("2", "What does plan 2 cost?"),
        ("2~keywords", "plan 2 cost"),
        ("3", "What does plan 3 cost?"),
        ("3~keywords", "plan 3 cost"),
        ("2~paraphrase", "How much is plan 2?"),
    ]
    assert (rows[-1]["references"], rows[-1]["group"]) == (["€5"], "plans")
    assert report["dropped"] == {"it changes a number": 1}


@pytest.mark.live
def test_every_reply_of_a_real_model_is_kept_or_dropped_with_a_reason(locks):
    Path("ragmeter.toml").write_text(
        f'[generator]\nmodel = "{CHAT_MODEL}"\nbase_url = "{ollama_url()}"\nmax_output_tokens = 120'
    )
    report = ragmeter("generate", locks, "--count", 2, "--output", "out.jsonl", "--json").json
    assert report["spend"]["calls"] == report["kept"] + len(report["drops"]) == 2
    assert not any(reason.startswith("the call failed") for reason in report["dropped"])
