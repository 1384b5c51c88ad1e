import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from support.fake_ollama import embedded, ollama
from support.fake_server import FakeServer, Reply, hang, refused_url

from ragmeter.errors import CallError, InputError, RagmeterError
from ragmeter.pipeline.retrieval import fuse

SAMPLE = Path(__file__).parents[1] / "samples" / "index"
both_stores = pytest.mark.parametrize("store", ["memory", "qdrant"])


@pytest.fixture
def server():
    with FakeServer(ollama()) as running:
        yield running


def dense(server, store="memory", model="embed", **more):
    embedder = {"model": model, "base_url": server.url}
    return {"retriever": "dense", "embedder": embedder, "vector_store": store, **more}


def test_fusion_adds_reciprocal_ranks_counted_from_one():
    fused = fuse([[(0, 9.0), (1, 5.0)], [(1, 0.9), (2, 0.1)]])
    assert fused == [(1, 1 / 62 + 1 / 61), (0, 1 / 61), (2, 1 / 62)]


@pytest.mark.parametrize("more", [{}, {"source_first": 2}, {"retriever": "hybrid"}])
def test_qdrant_and_memory_rank_alike(pipeline, docs, server, more):
    memory, qdrant = (
        pipeline(corpus=docs, chunk_size=300, k=3, **dense(server, store, **more))
        .ask("Deleted files stay in the trash for how long?")
        .contexts
        for store in ("memory", "qdrant")
    )
    assert "45 days" in memory[0].text
    assert [context.id for context in qdrant] == [context.id for context in memory]
    assert [c.score for c in qdrant] == pytest.approx([c.score for c in memory], abs=1e-5)


def test_the_query_instruction_goes_before_questions_only(pipeline, docs, server):
    pipeline(corpus=docs, **dense(server, query_instruction="query: ")).ask("Which port?")
    assert [text for text in embedded(server) if "query: " in text] == ["query: Which port?"]


def test_without_a_name_nothing_is_written(pipeline, docs, server, tmp_path):
    assert pipeline(corpus=docs, **dense(server)).ask("Which port?").contexts
    assert not (tmp_path / "cache").exists()


@both_stores
def test_a_changed_or_deleted_file_updates_only_its_own_chunks(pipeline, docs, server, store):
    settings = dense(server, store, index="manual", k=20)
    with pipeline(**settings) as first:
        assert first.ingest(docs).embedded == 6
    (docs / "api.md").unlink()
    (docs / "sharing.md").write_text("# Sharing\n\nA shared link expires after 3 hours.")
    server.requests.clear()
    with pipeline(**settings) as second:
        update = second.ingest(docs)
    assert (update.documents, update.changed, update.removed) == (5, 1, 1)
    assert embedded(server) == ["Sharing\n# Sharing\n\nA shared link expires after 3 hours."]

    docs.rename(docs.with_name("elsewhere"))
    reopened = pipeline(**settings)
    reply = reopened.ask("When does a shared link expire?")
    assert (reply.answer, len(reply.contexts)) == ("A shared link expires after 3 hours.", 5)
    assert reopened.ingested.embedded == 0


@both_stores
def test_an_index_from_another_embedding_model_is_refused(pipeline, docs, server, store):
    with pipeline(**dense(server, store, index="manual")) as first:
        first.ingest(docs)
    with pytest.raises(InputError, match=r"built with the embedding model ollama/embed \(eeee"):
        pipeline(**dense(server, store, "other", index="manual")).ingest(docs)
    assert len(embedded(server)) == 6


def test_later_paths_add_to_earlier_ones_and_may_not_take_their_sources(pipeline, docs, tmp_path):
    for folder, name in (("more", "extra.md"), ("clash", "api.md")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text("The mascot is a heron.")
    growing = pipeline()
    growing.ingest(docs)
    assert growing.ingest([tmp_path / "more"]).documents == 7
    with pytest.raises(InputError, match=r'has the source "api\.md" already'):
        growing.ingest(tmp_path / "clash")
    assert growing.ask("What is the mascot?").sources == ["extra.md"]


def test_a_failed_update_is_never_searched_and_can_be_repeated(pipeline, docs, server):
    growing = pipeline(**dense(server))
    growing.ingest(docs)
    (docs / "a.txt").write_text("The mascot is a heron.")
    server.handler = lambda _: Reply("out of memory", 500)
    with pytest.raises(CallError, match="500"):
        growing.ingest(docs)
    server.handler = ollama()
    with pytest.raises(RagmeterError, match="did not finish"):
        growing.ask("What is the mascot?")
    assert growing.ingest(docs).embedded == 1
    assert growing.ask("What is the mascot?").sources == ["a.txt"]


@both_stores
def test_indexing_goes_on_from_where_it_was_killed(pipeline, tmp_path, store):
    corpus = tmp_path / "corpus.jsonl"
    rows = [{"id": n, "text": f"Part {n} weighs {n + 500} grams."} for n in range(100)]
    corpus.write_text("\n".join(map(json.dumps, rows)))
    stuck = threading.Event()

    def stick_on_the_third_batch(request):
        if len(embedded(server)) > 64 and not stuck.is_set():
            stuck.set()
            return hang
        return ollama()(request)

    with FakeServer(stick_on_the_third_batch) as server:
        settings = dense(server, store, index="parts", corpus=str(corpus))
        code = f"import ragmeter; ragmeter.Pipeline(cache_dir='cache', **{settings}).ingest()"
        with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path) as indexing:
            reached = stuck.wait(120)
            indexing.kill()
        assert reached
        resumed = pipeline(**settings)
        assert resumed.ingest().embedded == 36
        assert resumed.ask("Part 7 weighs 507 grams?").sources == ["7"]


def qdrant_api(points):
    """Play a Qdrant server with one collection, whose points go into `points`."""

    def result(request):
        action, body = request.path.rpartition("/")[2], request.json if request.body else {}
        if action == "exists":
            return {"exists": bool(points)}
        if action == "scroll":
            return {"points": [{"id": key, "payload": held} for key, (held, _) in points.items()]}
        if action == "query":
            scores = {
                key: float(np.dot(v, body["query"]["nearest"])) for key, (_, v) in points.items()
            }
            return {"points": [{"id": key, "version": 0, "score": s} for key, s in scores.items()]}
        if action == "points":
            batch = body["batch"]
            held = zip(batch["payloads"], batch["vectors"], strict=True)
            points.update(zip(batch["ids"], held, strict=True))
        if request.method == "DELETE":
            points.clear()
        return {"operation_id": 0, "status": "completed"} if action in ("points", "index") else True

    return lambda request: {"result": result(request), "status": "ok", "time": 0}


def test_a_qdrant_server_keeps_a_named_index_and_drops_an_unnamed_one(
    pipeline, docs, server, tmp_path
):
    points = {}
    with FakeServer(qdrant_api(points)) as qdrant:
        settings = dense(server, "qdrant", corpus=docs, qdrant_url=qdrant.url)
        with pipeline(**settings) as unnamed:
            assert unnamed.ask("The agent listens on which port?").sources == ["install.md"]
        assert points == {}
        assert pipeline(**settings, index="manual").ingest().embedded == 6
        shutil.rmtree(tmp_path / "cache")  # as on another machine
        assert pipeline(**settings, index="manual").ingest().embedded == 0
        shutil.rmtree(tmp_path / "cache")
        other = settings | dense(server, "qdrant", "other", index="manual")
        with pytest.raises(InputError, match="ragmeter-manual: it was built with another"):
            pipeline(**other).ingest()


def test_a_qdrant_url_without_a_port_is_told_the_one_that_was_tried(
    pipeline, docs, server, monkeypatch
):
    def refuse(**_):
        raise OSError("refused")

    monkeypatch.setattr("qdrant_client.QdrantClient", refuse)
    with pytest.raises(CallError, match="on port 6333; write another, such as :443"):
        pipeline(
            corpus=docs, **dense(server, "qdrant", qdrant_url="https://qdrant.invalid")
        ).ingest()


def test_a_qdrant_server_that_is_down_is_named(pipeline, docs, server):
    remote = pipeline(corpus=docs, **dense(server, "qdrant", qdrant_url=refused_url()))
    with pytest.raises(CallError, match=r"Qdrant at http://127\.0\.0\.1:\d+ failed: .*refused"):
        remote.ingest()


def test_an_index_in_the_first_format_opens_and_a_newer_one_is_refused(pipeline, tmp_path):
    saved = shutil.copytree(SAMPLE, tmp_path / "cache" / "indexes" / "old") / "index.json"
    assert pipeline(index="old").ask("Which port?").answer == "The agent listens on port 7410."
    with pytest.raises(InputError, match=r'no index named "new"\. It has: old'):
        pipeline(index="new").ask("Which port?")
    saved.write_text('{"format": 2, "documents": 0}')
    with pytest.raises(InputError, match="format 2"):
        pipeline(index="old").ask("Which port?")
