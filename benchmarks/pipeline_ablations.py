"""The built-in pipeline's ablations and scale stress on XQuAD, with a top 10.

    python benchmarks/pipeline_ablations.py XQUAD_FOLDER [--cases N] [--chunk-size N] [--bm25]

The budgets and compression are applied to hybrid retrieval with the reranker, or with --bm25 to
BM25. XQuAD has no `evidence` labels, so each answer with the words around it stands in.
"""

import argparse
import json
import time
from pathlib import Path

from ragmeter.config.load import config_from_dict
from ragmeter.levels.ablations import ablation_tables
from ragmeter.pipeline.documents import read_corpus
from ragmeter.records.case import Case
from ragmeter.reports.blocks import to_text


def xquad_cases(folder: Path) -> list[Case]:
    texts = {each.source: each.text for each in read_corpus(folder / "corpus.jsonl").documents}
    cases = []
    for line in (folder / "cases.jsonl").read_bytes().splitlines():
        row = json.loads(line)
        [source], answer = row["relevant_sources"], row["references"][0]
        before, _, after = texts[source].partition(answer)
        phrase = " ".join(before.split(" ")[-3:]) + answer + " ".join(after.split(" ")[:3])
        labels = {"relevant_sources": {source: 1.0}, "evidence": [phrase]}
        cases.append(Case(row["question"], row["id"], references=row["references"], **labels))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=1190)
    parser.add_argument("--chunk-size", type=int, default=400)
    parser.add_argument("--bm25", action="store_true")
    args = parser.parse_args()
    retrieval = {} if args.bm25 else {"retriever": "hybrid", "rerank": True}
    target = {"kind": "pipeline", "corpus": "corpus.jsonl", "k": 10, "chunk_size": args.chunk_size}
    config = config_from_dict({"seed": 7, "target": target | retrieval}, folder=args.folder)
    started = time.perf_counter()
    print(to_text(ablation_tables(config, xquad_cases(args.folder), args.cases).values(), 200))
    print(f"{time.perf_counter() - started:.0f} s, and {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
