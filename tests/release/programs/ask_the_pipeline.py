"""Index some documents, ask about them, and evaluate the pipeline as a target."""

from pathlib import Path

import ragmeter

Path("docs").mkdir()
Path("docs/network.md").write_text("# Network\n\nThe agent listens on port 8443.")
Path("docs/backups.md").write_text("# Backups\n\nBackups are kept for 30 days.")

with ragmeter.Pipeline(k=1, retriever="bm25", chunk_size=400, cache_dir="cache") as pipeline:
    ingested = pipeline.ingest(paths=["docs"])
    assert (ingested.documents, ingested.chunks) == (2, 2)
    history = [{"role": "user", "content": "Hello"}]
    answer = pipeline.ask(question="How long are backups kept?", history=history)
    assert "30 days" in answer.answer
    assert answer.sources == [answer.cited[0].source] == ["backups.md"]
    cases = [{"question": "Which port does the agent listen on?", "references": ["8443"]}]
    report = ragmeter.evaluate(cases, pipeline.ask, metrics=["answer_match"])
    assert report.to_dict()["pass_rate"]["mean"] == 1
