"""A twelve-variant sweep on XQuAD beside twelve separate runs, timed as whole processes.

    python benchmarks/sweep_sharing.py XQUAD_FOLDER [--cases N]

Each process counts the chunks that it gives to the embedding model.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from ragmeter.pipeline.chunks import chunk_documents
from ragmeter.pipeline.documents import read_corpus

GRID = {
    "chunk_size": [400, 800],
    "retriever": ["dense", "hybrid"],
    "budget": ["full", "adaptive", 3],
}
COUNTING = """
import sys
from ragmeter.cli.main import main
from ragmeter.models.encoders import Embedder

embed, texts = Embedder.embed, []
Embedder.embed = lambda self, batch, **more: (texts.extend(batch), embed(self, batch, **more))[1]
assert main(sys.argv[1:]) == 0
print(sum(not text.startswith("query: ") for text in texts))
"""


def keys(settings: dict) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


def measure(command: str, configs: list[str], cases: int) -> str:
    started, before, embedded = time.perf_counter(), os.times(), 0
    for config in configs:
        with TemporaryDirectory() as folder:
            Path(folder, "ragmeter.toml").write_text(config)
            words = [sys.executable, "-c", COUNTING, command, "--limit", str(cases)]
            done = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True)
        embedded += int(done.stdout.splitlines()[-1])
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return (
        f"{time.perf_counter() - started:.1f} s, {cpu:.1f} s of CPU, {embedded:,} chunks embedded"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=200)
    args = parser.parse_args()
    corpus, cases = (str(args.folder.resolve() / f"{name}.jsonl") for name in ("corpus", "cases"))
    # The instruction only marks the questions, so that they are not counted as chunks.
    target = {"kind": "pipeline", "corpus": corpus, "k": 10, "query_instruction": "query: "}
    base = keys({"cases": cases, "metrics": ["source_hit@1"]}) + "[target]\n" + keys(target)
    documents = read_corpus(corpus).documents
    distinct = {c.searched for size in GRID["chunk_size"] for c in chunk_documents(documents, size)}
    print(f"{len(distinct):,} distinct chunks, {args.cases:,} cases")
    print("one sweep:  ", measure("sweep", [f"{base}[sweep.grid]\n{keys(GRID)}"], args.cases))
    runs = [base + keys(dict(zip(GRID, values, strict=True))) for values in product(*GRID.values())]
    print("twelve runs:", measure("run", runs, args.cases))


if __name__ == "__main__":
    main()
