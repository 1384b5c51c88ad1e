import json
import signal
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.command import ragmeter, read_jsonl, write_jsonl

from ragmeter.cli import output
from ragmeter.generate import rules
from ragmeter.pipeline.interface import Pipeline


def test_the_count_is_what_is_kept_and_every_kind_is_there(generate):
    report, rows = generate("--count", 20)
    assert (report["kept"], len(rows)) == (20, 20)
    assert report["kinds"] == {
        "single_fact": 12,
        "multi_hop": 2,
        "overview": 1,
        "ambiguous_name": 2,
        "unanswerable": 3,
    }
    assert "smoke set" in report["notes"][0]
    assert {(row["generated"], row["generator"]) for row in rows} == {(True, "rules")}


def test_an_answerable_case_has_its_labels_and_word_for_word_evidence(generate, corpus):
    _, rows = generate("--count", 30)
    answerable = [row for row in rows if row["category"] != "unanswerable"]
    assert len(answerable) == 25
    for row in answerable:
        texts = [
            (corpus / source).read_text(encoding="utf-8") for source in row["relevant_sources"]
        ]
        assert all(any(phrase in text for text in texts) for phrase in row["evidence"])
        assert all(row[key] for key in ("evidence", "expected_keywords", "expected_entities"))
        assert row["references"][0].lower() not in row["question"].lower()


def test_rules_turn_figures_names_and_table_cells_into_questions(generate):
    _, rows = generate("--count", 100)
    answers = {row["question"]: row.get("references") for row in rows}
    assert answers["The Rhine flows through how many nations?"] == ["six"]
    assert answers["In what year was the first lock on the Moselle opened?"] == ["1951"]
    assert answers["Fares: What is the price for the ticket Weekly?"] == ["€31"]
    assert answers["The physician Darwin authored how many books about plants?"] == ["four"]
    assert not any("8080" in json.dumps(row) for row in rows)


def test_a_version_is_no_count_and_a_unit_is_no_name(generate, corpus):
    (corpus.parent / "sso.txt").write_text(
        "Single sign-on works with SAML 2.0 providers. The appliance holds 48 TB on its disks. "
        "Customers who must keep their data in Europe should choose another plan."
    )
    _, rows = generate("--kinds", "single_fact", source="sso.txt")
    answers = {row["references"][0]: row for row in rows}
    assert "how many" not in answers.get("2.0", {"question": ""})["question"]
    assert "TB" not in answers["48"]["expected_entities"]
    assert answers["Europe"]["question"].startswith("Customers who must keep their data where")


def test_a_multi_hop_case_hides_the_name_that_links_its_two_sources(generate):
    _, rows = generate("--count", 5, "--kinds", "multi_hop")
    [row] = [row for row in rows if "Rotterdam" in row["expected_entities"]]
    assert row["relevant_sources"] == ["rivers/rhine.md", "ports/rotterdam.txt"]
    assert "Rotterdam" not in row["question"]


def test_a_few_cases_are_spread_over_all_sources(generate):
    _, rows = generate("--count", 6, "--kinds", "single_fact")
    assert len({row["relevant_sources"][0] for row in rows}) == 6


def test_cases_from_one_chunk_share_a_group_and_a_split(generate):
    _, rows = generate("--count", 30, "--held-out", 0.5)
    places = defaultdict(set)
    for row in rows:
        if row["category"] != "overview":
            for source in row.get("relevant_sources", []):  # each document is one chunk
                places[source].add((row["group"], row["split"]))
    assert [len(found) for found in places.values()] == [1] * 6
    assert {row["split"] for row in rows} == {"development", "held_out"}


def test_the_seed_decides_the_cases(generate):
    first, again, other = (generate("--count", 12, "--seed", seed)[1] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("count", [1, 4, 5, 9, 14, 1000])
def test_at_most_a_fifth_is_unanswerable(generate, count):
    _, rows = generate("--count", count)
    unanswerable = [row for row in rows if row["expected_status"] == "not_in_docs"]
    assert len(rows) == count or count == 1000
    assert 5 * len(unanswerable) <= len(rows)
    assert bool(unanswerable) == (count >= 5)


def test_a_tiny_corpus_gives_fewer_cases_and_the_reason(generate, corpus):
    row = {"id": 7, "text": "Der Speicher ist 512 Megabyte groß."}
    (corpus.parent / "tiny.jsonl").write_text(json.dumps(row))
    report, [row] = generate("--count", 1_000_000, source="tiny.jsonl")
    assert (row["question"], row["references"]) == ("Der Speicher ist ____ Megabyte groß?", ["512"])
    assert "Kept 1 of 1,000,000 cases: the corpus has 1 chunk" in report["notes"][1]


def test_pages_of_one_pattern_are_not_taken_for_duplicates(generate, corpus):
    text = "The nightly export job of the {} storage service in the main cluster keeps {} copies."
    names = ["alpha", "bravo", "delta", "echo"]
    rows = [{"id": name, "text": text.format(name, n)} for n, name in enumerate(names, 2)]
    write_jsonl(corpus.parent / "same.jsonl", rows)
    _, cases = generate("--count", 4, "--kinds", "single_fact", source="same.jsonl")
    assert sorted(case["references"][0] for case in cases) == ["2", "3", "4", "5"]


def test_a_corpus_that_runs_dry_is_parsed_once_and_shows_progress(generate, corpus, monkeypatch):
    rows = [{"id": n, "text": f"Nobody here likes {n}th things at all."} for n in range(1100)]
    write_jsonl(corpus.parent / "dry.jsonl", rows)
    parsed, steps = [], []
    monkeypatch.setattr(rules, "facts_in", lambda sentence, _: parsed.append(sentence) or [])
    monkeypatch.setattr(
        type(output.progress), "__call__", lambda _, doing, *__: steps.append(doing)
    )
    generate("--count", 2000, source="dry.jsonl", code=3)
    assert len(parsed) == 1100
    assert set(steps) == {"splitting", "indexing", "finding names", "generating"}


def test_ctrl_c_stops_the_rules_at_once(generate, monkeypatch, request):
    parsed = []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupt(sentence, _):
        parsed.append(sentence)
        signal.raise_signal(signal.SIGINT)
        return []

    monkeypatch.setattr(rules, "facts_in", interrupt)
    report, rows = generate("--count", 20, code=3)
    assert (len(parsed), report["stopped"], rows) == (1, "interrupted.", [])


def test_a_corpus_with_nothing_to_ask_writes_no_file(generate, corpus):
    (corpus.parent / "hello.txt").write_text("Hello.")
    report, rows = generate("--count", 5, source="hello.txt", code=3)
    assert (report["kept"], report["output"], rows) == (0, None, [])


def test_a_named_index_is_a_corpus(generate, corpus):
    with Pipeline(index="rivers") as pipeline:
        pipeline.ingest(corpus)
    assert generate("--count", 8, source="rivers")[1] == generate("--count", 8)[1]


@pytest.mark.parametrize(
    ("flags", "source", "message"),
    [
        (["--count", 5], "nowhere", "no such file or folder"),
        (["--count", 5, "--kinds", "riddle"], "docs", "riddle"),
        (["--count", 5, "--kinds", "unanswerable"], "docs", "a fifth"),
        (["--count", 5, "--output", "cases.csv"], "docs", ".jsonl"),
    ],
)
def test_bad_input_is_one_message(generate, flags, source, message):
    assert message in generate(*flags, source=source, code=2)[0]["stderr"]


def test_cases_that_a_person_wrote_are_never_overwritten(generate, corpus):
    (corpus.parent / "out.jsonl").write_text('{"question": "Mine?"}\n')
    report, rows = generate("--count", 5, code=2)
    assert "not generated" in report["stderr"]
    assert rows == [{"question": "Mine?"}]


PIECES = [
    *"The the a In in by of and was is has opened 1951 28 €4.20 60% May locks Rhine".split(),  # noqa: SIM905
    *'Charles Darwin Erasmus it this Ünal 北京 İ , . ; : ? ( ) [ ] ` * - | --- # " \\1'.split(),  # noqa: SIM905
    "\n",
    "\n\n",
]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=20, max_size=120), max_size=4))
def test_any_corpus_ends_with_cases_that_quote_it(tmp_path_factory, documents):
    texts = {str(n): " ".join(words) for n, words in enumerate([["Hello."], *documents])}
    folder = tmp_path_factory.mktemp("any")
    write_jsonl(folder / "corpus.jsonl", [{"id": n, "text": text} for n, text in texts.items()])
    done = ragmeter("generate", "corpus.jsonl", "--output", "out.jsonl", "--json", cwd=folder)
    rows = read_jsonl(folder / "out.jsonl") if done.json["kept"] else []
    assert done.code == (0 if rows else 3)
    for row in rows:
        for phrase in row.get("evidence", []):
            assert any(phrase in texts[source] for source in row["relevant_sources"])
