"""The pipeline under `run`, `ask` and the ablations."""

import json
from pathlib import Path

import pytest
from support.fake_ollama import chats, embedded, ollama
from support.fake_server import FakeServer, rate_limited

import ragmeter
from ragmeter.cli.main import main
from ragmeter.config.load import config_from_dict
from ragmeter.errors import StoppedError
from ragmeter.levels.ablations import ablation_tables
from ragmeter.records.case import Case

LABELLED = [
    ("Which port does the agent use?", "install.md", "port 7410"),
    ("When does a shared link expire?", "sharing.md", "14 days"),
    ("How many days do deleted files stay in the trash?", "sharing.md", "45 days"),
]
ROWS = [{"question": q, "relevant_sources": [s], "reference": a} for q, s, a in LABELLED]
CASES = [Case(q, q, relevant_sources={s: 1}, evidence=[a]) for q, s, a in LABELLED]


def target(docs, **settings):
    return {"target": {"kind": "pipeline", "corpus": str(docs), **settings}}


def evaluate(rows, config, **options):
    return ragmeter.evaluate(
        rows, metrics=["source_hit@1"], config=config, target=config["target"], **options
    )


def test_a_run_keeps_indexing_apart_and_names_skipped_files(docs):
    (docs / "logo.png").write_bytes(b"")
    report = evaluate(ROWS, target(docs))
    assert report.to_dict()["outcomes"]["passed"] == 3
    assert list(report.summary.setup_ms) == ["read", "load", "index"]
    assert list(report.summary.timings_ms) == ["plan", "retrieve", "answer"]
    assert any("logo.png" in warning for warning in report.summary.warnings)


@pytest.mark.parametrize("store", ["memory", "qdrant"])
def test_hidden_sources_are_as_good_as_not_indexed(docs, store):
    rows = [
        {
            "id": str(at),
            "question": "Which port does the agent listen on?",
            "without_sources": hidden,
        }
        for at, hidden in enumerate([["api.md"], ["install.md"], "*"])
    ]
    with FakeServer(ollama()) as server:
        embedder = {"model": "embed", "base_url": server.url}
        config = target(docs, retriever="hybrid", embedder=embedder, vector_store=store, k=10)
        responses = [record.response for record in evaluate(rows, config).rows.records()]
    assert [(each.status, len(each.contexts)) for each in responses] == [
        ("answered", 5),
        ("not_in_docs", 5),
        ("not_in_docs", 0),
    ]


def test_a_remote_embedders_indexing_is_capped_and_retried(docs):
    def busy_at_first(request):
        is_first = request.path == "/api/embed" and len(embedded(server)) == len(
            request.json["input"]
        )
        return rate_limited(0) if is_first else ollama()(request)

    with FakeServer(busy_at_first) as server:
        embedder = {"model": "embed", "base_url": server.url, "retries": 1}
        config = target(docs, retriever="dense", embedder=embedder, chunk_size=60)
        with pytest.raises(StoppedError, match=r"the embedder reached its cap of 2 calls"):
            evaluate(ROWS, config | {"max_calls": 2})
        first, second = (each.json for each in server.requests if each.path == "/api/embed")
    assert first == second


def test_a_generators_calls_are_capped_and_in_the_ledger(docs, tmp_path):
    with FakeServer(ollama("Not JSON.")) as server:
        config = target(docs, generator={"model": "chat", "base_url": server.url})
        report = evaluate(ROWS, config, out=tmp_path / "run")
        assert evaluate(ROWS, config | {"max_calls": 2}).exit_code == 3
    ledger = (tmp_path / "run" / "ledger.jsonl").read_text()
    assert len(chats(server)) == 3 + 2
    assert ledger.count("Answer the question from the numbered passages") == 3
    assert report.summary.diagnoses == {"bad_format": 3}
    assert report.info.models == {"ollama/chat": "c" * 64}


def test_ask_prints_the_answer_with_its_sources(docs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["ask", "--corpus", "docs", "--index", "manual"]) == 0
    assert main(["ask", "--index", "manual", "When does a shared link expire?"]) == 0
    assert "unless you set another date.\n\nSources: sharing.md\n" in capsys.readouterr().out
    assert main(["ask", "Which port?"]) == 2


def test_ask_leaves_the_configs_index_to_the_configs_corpus(docs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("ragmeter.toml").write_text('[target]\nkind = "pipeline"\ncorpus = "docs"\nindex = "a"')
    Path("note.txt").write_text("The mascot is a heron.")
    sizes = []
    for flags in ([], ["--corpus=note.txt", "--index=b"], ["--index=b"], ["--corpus=note.txt"], []):
        assert main(["ask", "What is the mascot?", "--json", *flags]) == 0
        index = json.loads(capsys.readouterr().out)["index"]
        sizes.append((index["documents"], index["removed"]))
    assert sizes == [(6, 0), (1, 0), (1, 0), (1, 0), (6, 0)]


@pytest.mark.models
def test_the_ablations_share_their_vectors_and_leave_nothing_behind(docs, tmp_path):
    with FakeServer(ollama()) as server:
        embedder = {"model": "embed", "base_url": server.url}
        settings = target(docs, chunk_size=300, k=6, embedder=embedder)
        tables = ablation_tables(config_from_dict(settings, folder=tmp_path), CASES)
    steps, budgets, compression, scale = (table.rows for table in tables.values())
    assert [row["retrieval"] for row in steps] == ["bm25", "dense", "hybrid", "hybrid+rerank"]
    assert steps[-1]["hit@1"]["mean"] == steps[-1]["source_hit@1"]["mean"] == 1
    assert [row["source kept"]["mean"] for row in budgets] == [1, 1, 1]
    assert budgets[2]["chunks"] <= budgets[1]["chunks"] < budgets[0]["chunks"]
    assert compression[0]["answer kept"]["mean"] == 1
    assert compression[0]["saved"]["mean"] >= 0.5
    chunks = [text for text in embedded(server) if not text.endswith("?")]
    assert [row["chunks"] / len(chunks) for row in scale] == [1, 10, 100]
    recalls = [row["recall@6"]["mean"] for row in scale]
    assert tables["scale_stress"].figures["scale_drop"].mean == recalls[0] - min(recalls[1:])
    assert not (tmp_path / ".ragmeter").exists()


def test_an_ablation_that_lacks_its_model_says_so_and_the_others_run(docs, tmp_path):
    config = config_from_dict(target(docs, embedding_model="./missing"), folder=tmp_path)
    tables = ablation_tables(config, CASES)
    assert [bool(table.rows) for table in tables.values()] == [False, True, True, False]
    compression = tables["ablation_compression"]
    loss, kept = compression.figures["compression_loss"], compression.rows[0]["answer kept"]
    assert (loss.mean, loss.high) == pytest.approx((1 - kept["mean"], 1 - kept["low"]))
    assert "missing" in tables["scale_stress"].not_run
    unlabelled = ablation_tables(config, [Case("Which port?")])
    assert unlabelled["ablation_budget"].not_run.startswith("no development case has")
