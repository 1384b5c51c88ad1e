"""A twelve-variant sweep on XQuAD beside twelve separate runs, timed as whole processes.

    python benchmarks/sweep_sharing.py XQUAD_FOLDER [--cases N]

Each process counts the chunks that it gives to the embedding model.
"""

import argparse
import json
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import measure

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
from ragmeter.local.encoders import Embedder

embed, texts = Embedder.embed, []
Embedder.embed = lambda self, batch, **more: (texts.extend(batch), embed(self, batch, **more))[1]
assert main(sys.argv[1:]) == 0
print(sum(not text.startswith("query: ") for text in texts))
"""


def keys(settings: dict) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


def total(command: str, configs: list[str], cases: int) -> str:
    runs = []
    for config in configs:
        with TemporaryDirectory() as folder:
            Path(folder, "ragmeter.toml").write_text(config)
            words = [sys.executable, "-c", COUNTING, command, "--limit", str(cases)]
            runs.append(measure(words, folder))
    wall, cpu = sum(run.wall_s for run in runs), sum(run.cpu_s for run in runs)
    embedded = sum(int(run.out.splitlines()[-1]) for run in runs)
    return f"{wall:.1f} s, {cpu:.1f} s of CPU, {embedded:,} chunks embedded"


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
    print("one sweep:  ", total("sweep", [f"{base}[sweep.grid]\n{keys(GRID)}"], args.cases))
    runs = [base + keys(dict(zip(GRID, values, strict=True))) for values in product(*GRID.values())]
    print("twelve runs:", total("run", runs, args.cases))


if __name__ == "__main__":
    main()
